-- Some pages of a bag, from the one that may hold a number on. Returns their entries, and the number to go on
-- from unless the bag ends there. A number keeps its place however pages merge meanwhile.

local index, name, from, pages = unpack(request)
local bag = open_bag(indexes[index], name)
local first = seek(bag.directory, LABEL, from) / LABEL + 1
local last = first + pages - 1
if last >= #bag.directory / LABEL then return { entries_of(bag, first), false } end

bag.directory, bag.tail = bag.directory:sub(1, last * LABEL), ""
return { entries_of(bag, first), read("<I4", label_of(bag.directory, last)) + 1 }
