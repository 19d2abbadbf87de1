-- Finding pairs and ids in the bags that they share. `place` matches its namesake in indexes.py.

local function place(text, bags)
  local hash = 0
  for at = 1, #text, 2 do
    local high, low = text:byte(at, at + 1)
    hash = (low and hash * 65536 + high * 256 + low or hash * 256 + high) % MODULUS
  end
  return pack("<I2", floor(hash / bags)), pack("<I2", hash % bags)
end

-- Where the entries with a tag begin.
local function tagged(entries, tag)
  local found, at = {}, entries:find(tag, 5, true)
  while at do
    if at % 6 == 5 then found[#found + 1] = at - 4 end
    at = entries:find(tag, at + 1, true)
  end
  return found
end

local function goes_by(record, id)
  local fields = cmsgpack.unpack(record:sub(record:find("\0", 1, true) + 1))
  for _, edit_id in ipairs(fields[8] or {}) do
    if edit_id == id then return true end
  end
  return fields[1] == id
end

-- For each id that is known, its place in the list, and its message's packed number and record.
-- `bags` holds the entries that the ids would have if they were numbered from `first`.
local function find_ids(ids, bags, first)
  local names, wanted, found = bags[1], bags[2], {}
  for i, head in ipairs(get_many(key.ids, names)) do
    local entries = head and head:sub(COUNT + 1) or ""
    if head and read("<I4", head) > 0 then entries = entries_of(open_bag(indexes.ids, names[i], head)) end
    for from = 1, #wanted[i], indexes.ids.width do
      local nominal, tag = read("<I4c2", wanted[i], from)
      for _, at in ipairs(tagged(entries, tag)) do
        local number = entries:sub(at, at + 3)
        local record = call("HGET", key.messages, number)
        if goes_by(record, ids[nominal - first + 1]) then
          found[#found + 1] = { nominal - first, number, record }
          break
        end
      end
    end
  end
  return found
end
