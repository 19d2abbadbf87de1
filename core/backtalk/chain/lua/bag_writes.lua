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

-- Some entries without those of the messages `numbers[first]` to `numbers[last]`.
local function without(entries, width, numbers, first, last)
  for i = first, last do
    local from = seek(entries, width, numbers[i])
    local to = from
    while to < #entries and read("<I4", entries, to + 1) == numbers[i] do to = to + width end
    entries = entries:sub(1, from) .. entries:sub(to + 1)
  end
  return entries
end

-- Pour each page that has shrunk, and the one before it, into the next if they fit in one. That keeps any
-- two neighbours over half full. `shrunk` lists them from last to first, and `sizes` has their bytes.
local function merge(bag, shrunk, sizes)
  local function size(page)
    sizes[page] = sizes[page] or call("HSTRLEN", key.pages, page_field(bag, page))
    return sizes[page]
  end
  local pages, gone, following = #bag.directory / LABEL, {}, {}
  local unchecked = pages - 1
  for _, thin in ipairs(shrunk) do
    for page = min(thin, unchecked), math.max(thin - 1, 1), -1 do
      local into = following[page + 1] or page + 1
      if size(page) + size(into) <= PAGE * bag.index.width then
        local from, to = page_field(bag, page), page_field(bag, into)
        call("HSET", key.pages, to, table.concat(call("HMGET", key.pages, from, to)))
        call("HDEL", key.pages, from)
        sizes[into], following[page], gone[#gone + 1] = sizes[into] + sizes[page], into, page
      end
      unchecked = page - 1
    end
  end
  if #gone == 0 then return end
  local kept, start = {}, 1
  for i = #gone, 1, -1 do
    kept[#kept + 1], start = bag.directory:sub(start, (gone[i] - 1) * LABEL), gone[i] * LABEL + 1
  end
  bag.directory = table.concat(kept) .. bag.directory:sub(start)
end

-- Take some messages out of a bag, working back from its end.
local function remove_from(bag, numbers)
  local width, old_directory, shrunk, sizes = bag.index.width, bag.directory, {}, {}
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
      shrunk[#shrunk + 1], sizes[page] = page, #kept
    end
    last = numbers[first] == lowest and first or first - 1
    if last == 0 or page == 1 then break end
    page = min(page - 1, seek(bag.directory, LABEL, numbers[last] + 1) / LABEL + 1)
    stored = call("HGET", key.pages, page_field(bag, page))
  end

  if shrunk[1] then merge(bag, shrunk, sizes) end
  if bag.paged == 0 then
    for empty = 1, #bag.directory / LABEL do call("HDEL", key.pages, page_field(bag, empty)) end
    bag.directory = ""
  end
  save(bag, old_directory)
end

local function numbers_in(entries, width)
  local numbers = {}
  for at = 1, #entries, width do
    local number = read("<I4", entries, at)
    if number ~= numbers[#numbers] then numbers[#numbers + 1] = number end
  end
  return numbers
end

-- Take the messages that some entries name out of many bags at once.
local function remove(index, bags)
  local names, entries, width, updates = bags[1], bags[2], index.width, {}
  for i, head in ipairs(get_many(index.key, names)) do
    local numbers = numbers_in(entries[i], width)
    -- If a bag's tail begins before them, then only its head changes.
    if head and #head > COUNT and read("<I4", head, COUNT + 1) < numbers[1] then
      updates[#updates + 1] = names[i]
      updates[#updates + 1] = head:sub(1, COUNT) .. without(head:sub(COUNT + 1), width, numbers, 1, #numbers)
    elseif head then
      remove_from(open_bag(index, names[i], head), numbers)
    end
  end
  set_many(index.key, updates)
end
