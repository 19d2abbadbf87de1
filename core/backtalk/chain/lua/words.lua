-- The words of consecutive messages, with a zero byte between each. One that has gone has none.
-- It stops at the number `last`, or soon after it has read so many `bytes`.

local number, last, bytes = unpack(request)
local texts = {}
while number < last and bytes > 0 do
  local numbers = {}
  for i = 1, min(50, last - number) do numbers[i] = pack("<I4", number + i - 1) end
  for _, record in ipairs(get_many(key.messages, numbers)) do
    texts[#texts + 1] = record and record:sub(1, (record:find("\0", 1, true) or 1) - 1) or ""
    bytes = bytes - #(record or "") - 16
  end
  number = number + #numbers
end
return table.concat(texts, "\0")
