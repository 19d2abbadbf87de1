-- Replace one bag, unless someone has changed it since it was inspected. Returns whether it did.
--
-- index, name  which bag
-- head, wiped  its head, and the room's time of wiping, as they were seen
-- strays       pages under its name that its directory does not list
-- entries      all that it should hold
-- ranks        sorted set -> its score there; `unranked` lists those that it should not be in

local index, name = indexes[request.index], request.name
if call("HGET", index.key, name) ~= (request.head or false) then return 0 end
if call("HGET", key.room, "wiped") ~= (request.wiped or false) then return 0 end

local old = { index = index, name = name, directory = call("HGET", key.pages, directory_field(index, name)) or "" }
for page = 1, floor(#old.directory / LABEL) do call("HDEL", key.pages, page_field(old, page)) end
for _, field in ipairs(request.strays) do call("HDEL", key.pages, field) end
call("HDEL", key.pages, directory_field(index, name))

turn_pages({ index = index, name = name, paged = 0, directory = "", tail = request.entries })
for sorted_set, score in pairs(request.ranks) do call("ZADD", key[sorted_set], score, name) end
for _, sorted_set in ipairs(request.unranked) do call("ZREM", key[sorted_set], name) end
if request.index == "authors" and request.entries == "" then call("HDEL", key.names, name) end
return 1
