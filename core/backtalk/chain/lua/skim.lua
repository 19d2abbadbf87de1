-- The records of some packed numbers, in order, until about so many bytes have been read. One that has gone is "".

local numbers, bytes = unpack(request)
local records = {}
while 4 * #records < #numbers and bytes > 0 do
  local fields = {}
  for i = 1, min(16, #numbers / 4 - #records) do
    fields[i] = numbers:sub(4 * (#records + i) - 3, 4 * (#records + i))
  end
  for _, record in ipairs(get_many(key.messages, fields)) do
    records[#records + 1] = record or ""
    bytes = bytes - #(record or "")
  end
end
return records
