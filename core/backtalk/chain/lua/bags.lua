-- Reading bags. A bag is a list of fixed-width entries, each of which begins with a message number.
--
-- Its head, in the index's own hash, is a count of the entries in pages, then the newest entries.
-- Older entries are in pages of at most PAGE, and a directory labels each page with its last number.

local call, pack, read, random = redis.call, struct.pack, struct.unpack, math.random
local floor, min = math.floor, math.min
local CHUNK = 1000 -- fields to a command, as unpack() overflows on long lists

local function get_many(hash, fields)
  if #fields == 0 then return {} end
  local values = call("HMGET", hash, unpack(fields, 1, min(CHUNK, #fields)))
  for first = CHUNK + 1, #fields, CHUNK do
    local more = call("HMGET", hash, unpack(fields, first, min(first + CHUNK - 1, #fields)))
    for i = 1, #more do values[first + i - 1] = more[i] end
  end
  return values
end

local function directory_field(index, name)
  return index.letter:upper() .. name
end

local function label_of(directory, page)
  return directory:sub((page - 1) * LABEL + 1, page * LABEL)
end

local function page_field(bag, page)
  return bag.index.letter .. label_of(bag.directory, page) .. bag.name
end

local function open_bag(index, name, head)
  if head == nil then head = call("HGET", index.key, name) end
  local paged = head and read("<I4", head) or 0
  return {
    index = index,
    name = name,
    paged = paged,
    tail = head and head:sub(COUNT + 1) or "",
    directory = paged > 0 and call("HGET", key.pages, directory_field(index, name)) or "",
  }
end

local function size_of(bag)
  return bag.paged + #bag.tail / bag.index.width
end

-- The offset, from 0, of the first item of a sorted string whose number is at least `number`.
local function seek(items, width, number)
  local low, high = 0, #items / width
  while low < high do
    local middle = floor((low + high) / 2)
    if read("<I4", items, middle * width + 1) < number then low = middle + 1 else high = middle end
  end
  return low * width
end

-- The entries of the tail and of the pages from `first` on, or of every `stride`th of those.
local function entries_of(bag, first, stride)
  if bag.paged == 0 then return bag.tail end
  local fields, page = {}, first or 1
  while floor(page) <= #bag.directory / LABEL do
    fields[#fields + 1], page = page_field(bag, floor(page)), page + (stride or 1)
  end
  return table.concat(get_many(key.pages, fields)) .. (floor(page) == #bag.directory / LABEL + 1 and bag.tail or "")
end

-- The entries of the tail and of the newest `most` pages, or of as many that are `spread` over the bag at random.
-- The tail then has no better chance than a page, or the newest messages would be drawn again and again.
local function some_entries(bag, most, spread)
  local pages = #bag.directory / LABEL
  if pages <= most then return entries_of(bag) end
  if not spread or most == 0 then return entries_of(bag, pages - most + 1) end
  local stride = (pages + 1) / (most + 1)
  return entries_of(bag, 1 + random() * stride, stride)
end

-- A uniform draw from a bag that is not empty. Pages average over half full, so few tries miss.
local function random_entry(bag)
  local width = bag.index.width
  local slots = #bag.directory / LABEL * PAGE
  while true do
    local slot, entries = random(slots + #bag.tail / width) - 1, bag.tail
    if slot < slots then
      entries = call("HGET", key.pages, page_field(bag, floor(slot / PAGE) + 1))
      slot = slot % PAGE
    else
      slot = slot - slots
    end
    if slot * width < #entries then return entries:sub(slot * width + 1, (slot + 1) * width) end
  end
end
