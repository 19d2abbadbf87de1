-- Unlearn some messages and learn others, all or nothing. Every check comes before the first write.
--
-- old    numbers and records to unlearn, and their entries in each index;
--        `stays`, if the records stay for now, and only leave these bags
-- new    records to learn, with their ids, threads, times, versions, authors' names and entries;
--        `first`, the number that the entries take the first of them to have;
--        `revision`, that of the settings they were admitted under; `limit`, the most messages allowed;
--        `stamp`, if their words and pairs are left to the backlog, a random number for a new one
-- marks  message id -> the time before which no version of it may be learned; `now` dates them
-- digests  id or name -> its digests. If some that it needs are missing, the script asks for them.

local ATTENDED_SECONDS = 3 -- After its last write, a bulk writer is trusted to catch up for this long.

local old, new, waiting = request.old, request.new, backlog()
local is_waiting = old and waiting and read("<I4", old.numbers[#old.numbers]) >= waiting.first
local going, size = {}, call("HLEN", key.messages)
local next_number, revision = unpack(call("HMGET", key.room, "next", "revision"))
next_number = tonumber(next_number) or 0

if old then
  for i, record in ipairs(get_many(key.messages, old.numbers)) do
    if record ~= old.records[i] then return { "stale" } end
    going[old.numbers[i]] = true
  end
  -- Or else the backlog would enter them again.
  if old.stays and is_waiting then return { "behind" } end
end

if new then
  if revision ~= new.revision then return { "stale" } end
  if waiting and not (waiting.attended or new.stamp) then return { "behind" } end
  local known, erased = {}, barred_among(new)
  for _, found in ipairs(find_ids(new.ids, new.entries.ids, new.first)) do
    if not going[found[2]] or new.ids[found[1] + 1] ~= new.replaces then known[#known + 1] = found end
  end
  if #known + #erased > 0 then return { "refused", known, erased } end
  local growth = #new.ids - (old and #old.numbers or 0)
  if growth > 0 and size + growth > new.limit then return { "full", size } end
  if next_number + #new.ids > 2 ^ 32 - 1 then return { "spent" } end
end

local labels = departing_labels(old, new)
for _, label in ipairs(labels) do
  if not request.digests[label] then return { "undigested", labels } end
end

function indexes.times.changed(bag)
  local times = { read("<" .. ("xxxxd"):rep(size_of(bag)), bag.tail) }
  table.remove(times) -- Where the reading ended.
  rank(key.oldest, bag.name, times[1] and min(unpack(times)))
  rank(key.newest, bag.name, times[1] and math.max(unpack(times)))
end

-- Messages are timed in blocks of consecutive numbers: block -> its entries.
-- A block's name is big-endian, so that sorted sets break ties in order of arrival.
local function by_block(numbers, times)
  local blocks = {}
  for i, number in ipairs(numbers) do
    local block = floor(read("<I4", number) / BLOCK)
    blocks[block] = blocks[block] or {}
    table.insert(blocks[block], number .. pack("<d", times and times[i] or 0))
  end
  return pairs(blocks)
end

if request.marks then leave_marks(request.marks, request.now) end
keep_former_names(labels, request.digests, request.marks)

for name, bags in pairs(old and old.entries or {}) do remove(indexes[name], bags) end
if old and old.stays then
  call("SADD", key.leaving, unpack(old.numbers))
elseif old then
  for block, entries in by_block(old.numbers) do
    remove_from(open_bag(indexes.times, pack(">I4", block)), numbers_in(table.concat(entries), indexes.times.width))
  end
  call("HDEL", key.messages, unpack(old.numbers))
  call("SREM", key.leaving, unpack(old.numbers))
  if is_waiting then
    call("HINCRBY", key.backlog, "stamp", 1) -- A slice that was read before now must not be entered.
  end
end

if new then
  local numbers, records, shift = {}, {}, next_number - new.first
  for i, record in ipairs(new.records) do
    numbers[i] = pack("<I4", next_number + i - 1)
    records[2 * i - 1], records[2 * i] = numbers[i], record
  end
  set_many(key.messages, records)
  set_many(key.names, new.names)

  if new.stamp then
    if not waiting then call("HSET", key.backlog, "first", next_number, "stamp", new.stamp) end
    call("HSET", key.backlog, "until", call("TIME")[1] + ATTENDED_SECONDS)
  elseif waiting then -- Bags are in order of number, so these must wait their turn.
    new.entries.words, new.entries.pairs = nil, nil
  end

  local function renumber(entry)
    return pack("<I4", read("<I4", entry) + shift) .. entry:sub(5)
  end
  for name, bags in pairs(new.entries) do
    if shift ~= 0 then -- Another writer got in first. Shifting here means that nobody is starved by retries.
      local entry = ("."):rep(indexes[name].width)
      for i, entries in ipairs(bags[2]) do bags[2][i] = entries:gsub(entry, renumber) end
    end
    append(indexes[name], bags)
  end
  for block, entries in by_block(numbers, new.times) do
    local bag = open_bag(indexes.times, pack(">I4", block))
    bag.tail = bag.tail .. table.concat(entries)
    save(bag, "")
  end
  next_number = next_number + #numbers
  call("HSET", key.room, "next", next_number)
end

return { "written", next_number }
