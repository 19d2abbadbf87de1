-- Changing bags. An index's `changed` function, if it has one, hears of each bag that is saved.

local NO_PAGES = pack("<I4", 0)

local function rank(sorted_set, name, score)
  if score then call("ZADD", sorted_set, score, name) else call("ZREM", sorted_set, name) end
end

function indexes.words.changed(bag)
  rank(key.top, bag.name, bag.paged > 0 and bag.paged)
end

local function set_many(hash, fields_and_values)
  for first = 1, #fields_and_values, 2 * CHUNK do
    call("HSET", hash, unpack(fields_and_values, first, min(first + 2 * CHUNK - 1, #fields_and_values)))
  end
end

local function put(hash, field, value)
  if value == "" then call("HDEL", hash, field) else call("HSET", hash, field, value) end
end

local function save(bag, old_directory)
  if bag.directory ~= old_directory then put(key.pages, directory_field(bag.index, bag.name), bag.directory) end
  put(bag.index.key, bag.name, size_of(bag) > 0 and pack("<I4", bag.paged) .. bag.tail or "")
  if bag.index.changed then bag.index.changed(bag) end
end

-- Move as much of the tail as fills them into new pages.
local function turn_pages(bag)
  local width, old_directory = bag.index.width, bag.directory
  local labels, from, bytes = {}, 1, PAGE * width
  while #bag.tail - from + 1 >= bytes do
    local page = bag.tail:sub(from, from + bytes - 1)
    -- One message can fill several pages, so a serial number tells their labels apart.
    local label = page:sub(-width, -width + 3) .. string.char(#labels % 256)
    call("HSET", key.pages, bag.index.letter .. label .. bag.name, page)
    labels[#labels + 1], from = label, from + bytes
  end
  bag.paged, bag.tail = bag.paged + #labels * PAGE, bag.tail:sub(from)
  bag.directory = old_directory .. table.concat(labels)
  save(bag, old_directory)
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

-- Those of some entries that are newer than all of a bag's own. An earlier attempt has added the others.
local function missing_from(index, name, head, entries)
  local newest
  if #head > COUNT then
    newest = read("<I4", head, #head - index.width + 1)
  else
    local directory = open_bag(index, name, head).directory
    newest = read("<I4", directory, #directory - LABEL + 1)
  end
  return newest < read("<I4", entries) and entries or entries:sub(seek(entries, index.width, newest + 1) + 1)
end

-- Add entries, which are newer than all others, to many bags at once. `sift` may leave some out.
local function append(index, bags, sift)
  local names, additions, updates, count = bags[1], bags[2], {}, 0
  local heads, full = get_many(index.key, names), COUNT + PAGE * index.width
  for i = 1, #names do
    local head = heads[i]
    head = (head or NO_PAGES) .. (head and sift and sift(index, names[i], head, additions[i]) or additions[i])
    if #head >= full then
      turn_pages(open_bag(index, names[i], head))
    else
      updates[count + 1], updates[count + 2], count = names[i], head, count + 2
    end
  end
  set_many(index.key, updates)
end

local function without(entries, width, numbers, first, last)
  for i = first, last do
    local from, to = seek(entries, width, numbers[i]), seek(entries, width, numbers[i] + 1)
    entries = entries:sub(1, from) .. entries:sub(to + 1)
  end
  return entries
end

local function drop_page(bag, page)
  call("HDEL", key.pages, page_field(bag, page))
  bag.directory = bag.directory:sub(1, (page - 1) * LABEL) .. bag.directory:sub(page * LABEL + 1)
end

-- Pour a page into the next if they fit in one. That keeps any two neighbours over half full.
local function merge(bag, page)
  if page < 1 or page >= #bag.directory / LABEL then return end
  local this, following = page_field(bag, page), page_field(bag, page + 1)
  if call("HSTRLEN", key.pages, this) + call("HSTRLEN", key.pages, following) <= PAGE * bag.index.width then
    call("HSET", key.pages, following, table.concat(call("HMGET", key.pages, this, following)))
    drop_page(bag, page)
  end
end

-- Take the messages that `entries` names out of a bag, working back from its end.
local function remove(index, name, entries, head)
  local bag, width, numbers = open_bag(index, name, head), index.width, {}
  local old_directory, shrunk = bag.directory, {}
  for at = 1, #entries, width do
    local number = read("<I4", entries, at)
    if number ~= numbers[#numbers] then numbers[#numbers + 1] = number end
  end

  local last, page = #numbers, #bag.directory / LABEL + 1
  local stored = bag.tail
  while true do
    -- A page holds numbers from its predecessor's label to its own, both included.
    local lowest = page > 1 and read("<I4", bag.directory, (page - 2) * LABEL + 1) or 0
    local first = last + 1
    while first > 1 and numbers[first - 1] >= lowest do first = first - 1 end
    local kept = without(stored, width, numbers, first, last)
    if page > #bag.directory / LABEL then
      bag.tail = kept
    elseif #kept < #stored then
      bag.paged = bag.paged - (#stored - #kept) / width
      call("HSET", key.pages, page_field(bag, page), kept)
      shrunk[#shrunk + 1] = page
    end
    last = numbers[first] == lowest and first or first - 1
    if last == 0 or page == 1 then break end
    page = min(page - 1, seek(bag.directory, LABEL, numbers[last] + 1) / LABEL + 1)
    stored = call("HGET", key.pages, page_field(bag, page))
  end

  for _, thin in ipairs(shrunk) do
    merge(bag, thin)
    merge(bag, thin - 1)
  end
  while bag.paged == 0 and bag.directory ~= "" do drop_page(bag, 1) end
  save(bag, old_directory)
end
