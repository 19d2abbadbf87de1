-- One slice of a scan, as the next cursor, the fields and the values. Each list is one string with zero bytes
-- between its items, which Python can search far faster than it can read them one by one.
--
-- key, cursor, match, count  as for HSCAN
-- values                     whether to return them

local cursor, found = unpack(call("HSCAN", key[request.key], request.cursor, "MATCH", request.match, "COUNT", request.count))
local fields, values = {}, {}
for i = 1, #found / 2 do
  fields[i], values[i] = found[2 * i - 1], request.values and found[2 * i] or nil
end
return { cursor, table.concat(fields, "\0"), table.concat(values, "\0") }
