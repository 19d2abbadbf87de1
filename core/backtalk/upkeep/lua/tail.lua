-- The next message number and, at the same instant, the records of some consecutive numbers.

local first, count = unpack(request)
local numbers = {}
for i = 1, count do numbers[i] = pack("<I4", first + i - 1) end
return { tonumber(call("HGET", key.room, "next")) or 0, get_many(key.messages, numbers) }
