-- One slice of a scan, as the next cursor, the fields and the values. Each list is one string with zero bytes
-- between its items, which Python can search far faster than it can read them one by one.
--
-- name, cursor, match  as for HSCAN
-- with_values          whether to return them
-- count, bytes         it stops once it has looked at about so many fields, or found so many bytes

local STEP = 100
local name, cursor, match, with_values, count, bytes = unpack(request)
local fields, values = {}, {}
repeat
  local found
  cursor, found = unpack(call("HSCAN", key[name], cursor, "MATCH", match, "COUNT", STEP))
  local before = #fields
  for i = 1, #found / 2 do
    fields[before + i], values[before + i] = found[2 * i - 1], with_values and found[2 * i] or nil
    bytes = bytes - #found[2 * i - 1] - #(values[before + i] or "")
  end
  count = count - STEP
until cursor == "0" or count <= 0 or bytes <= 0
return { cursor, table.concat(fields, "\0"), table.concat(values, "\0") }
