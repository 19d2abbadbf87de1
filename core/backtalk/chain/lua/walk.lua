-- Walk the chain. Returns the records that were visited, and a trail through them for each walk.
--
-- start   "\n" to walk on from a sentence's start, or a word or phrase to grow both ways from
-- among   for a phrase, the packed numbers of messages that hold it
-- order   words of context, 1 or 2
-- walks   how many to make; fewer come back once they have cost `budget`
-- roaming what one walk may cost before it keeps to the message that it is in
-- bytes   a step costs 1, and 1 more for each so many bytes of its message
-- seed    for every random choice
--
-- A trail lists (record, offset) for each word and then for the sentence's end. Each of them was seen
-- right after the word before it, so its spelling and the gap before it fit.

local LONGEST = 2001 -- A walk of so many words is given up, since it may be caught in a cycle.
local SEARCHED = 24 -- The most pages of a bag that are searched for a pair.
local byte, find, match = string.byte, string.find, string.match
local order, budget = request.order, request.budget
math.randomseed(request.seed)

local records, visited = {}, {}
local function visit(number)
  local message = visited[number]
  if not message then
    local record = call("HGET", key.messages, number) or "\0" -- One of `among` may have gone.
    message = { record = record, size = find(record, "\0", 1, true) - 1 }
    visited[number] = message
  end
  return message
end

-- The offset of a random one of a phrase's occurrences in a message, if it has any.
local function locate(message, phrase)
  local lead = phrase == "\n" and "" or " "
  local needle = lead .. phrase .. " "
  local places = message[needle]
  if not places then
    local first = find(message.record, needle, 1, true)
    if not first or first > message.size then return end
    local at = find(message.record, needle, first + 1, true)
    if not at then return first + #lead end
    places = { first }
    while at and at <= message.size do
      places[#places + 1], at = at, find(message.record, needle, at + 1, true)
    end
    message[needle] = places -- A needle holds a space, so it is never the name of a field.
  end
  return places[random(#places)] + #lead
end

local word_bags, pair_bags = {}, {}

local function draw_word(word)
  word_bags[word] = word_bags[word] or open_bag(indexes.words, word)
  if size_of(word_bags[word]) == 0 then return end
  local message = visit(random_entry(word_bags[word]))
  return message, locate(message, word)
end

-- This may find nothing, if the pair is rare and shares its bag with a very common one.
local function draw_pair(pair)
  local bag = pair_bags[pair]
  if not bag then
    local tag, name = place(pair, PAIR_BAGS)
    bag = open_bag(indexes.pairs, name)
    bag.tag, pair_bags[pair] = tag, bag
  end
  -- A long bag is mostly one common pair, so a few blind draws usually save searching it all.
  for _ = 1, bag.found and 0 or min(8, floor(size_of(bag) / 24)) do
    local entry = random_entry(bag)
    local message = entry:sub(5) == bag.tag and visit(entry:sub(1, 4))
    local at = message and locate(message, pair)
    if at then return message, at end
  end
  if not bag.found then
    local stride = math.ceil(#bag.directory / LABEL / SEARCHED)
    bag.entries = stride > 1 and entries_of(bag, random(stride), stride) or entries_of(bag)
    bag.found = tagged(bag.entries, bag.tag)
  end
  while bag.found[1] do
    local choice = random(#bag.found)
    local message = visit(bag.entries:sub(bag.found[choice], bag.found[choice] + 3))
    local at = locate(message, pair)
    if at then return message, at end
    table.remove(bag.found, choice) -- Another pair with the same hash.
  end
end

local function word_at(message, at)
  return match(message.record, "^[^ \n%z]+", at)
end

local function word_before(message, at)
  local record, from = message.record, at - 2
  if byte(record, from) == 10 then return end
  while byte(record, from - 1) ~= 32 do from = from - 1 end
  return record:sub(from, at - 2)
end

local function begin()
  local phrase = request.start
  if request.among then
    local message = visit(request.among[random(#request.among)])
    return phrase, message, locate(message, phrase)
  end
  local message, at = draw_word(phrase)
  if not message or phrase ~= "\n" then return phrase, message, at end
  return word_at(message, at + 2), message, at + 2
end

local function walk()
  local phrase, origin, origin_at = begin()
  if not origin_at then return end
  local words, sources, offsets, first, last = {}, {}, {}, 1, 0
  for at, word in phrase:gmatch("()([^ ]+)") do
    last = last + 1
    words[last], sources[last], offsets[last] = word, origin, origin_at + at - 1
  end

  -- A random occurrence of the state that begins at word i, or else the one at hand.
  local spent = 0
  local function draw(i, message, at)
    spent = spent + 1
    if last - first + 1 < order or spent > request.roaming then return message, at end
    local other, other_at
    if order == 1 then
      other, other_at = draw_word(words[i])
    else
      other, other_at = draw_pair(words[i] .. " " .. words[i + 1])
    end
    spent = spent + (other or message).size / request.bytes
    return other or message, other_at or at
  end

  while last < LONGEST do
    local from = math.max(first, last - order + 1)
    local width = from < last and #words[from] + 1 or 0
    local message, at = draw(from, sources[last], offsets[last] - width)
    at = at + width + #words[last] + 1
    local word, onward = word_at(message, at), offsets[last] + #words[last] + 1
    -- If the message at hand goes on in the same way, the sentence needs no other source.
    if word == word_at(sources[last], onward) then message, at = sources[last], onward end
    words[last + 1], sources[last + 1], offsets[last + 1] = word, message, at
    if not words[last + 1] then break end
    last = last + 1
  end
  while request.start ~= "\n" and last - first < LONGEST do
    local message, at = draw(first, sources[first], offsets[first])
    local word = word_before(message, at)
    if word == word_before(sources[first], offsets[first]) then message, at = sources[first], offsets[first] end
    sources[first], offsets[first] = message, at
    if not word then break end
    first = first - 1
    words[first], sources[first], offsets[first] = word, message, at - #word - 1
  end
  budget = budget - spent
  if last - first + 1 >= LONGEST then return end

  local trail = {}
  for i = first, last + 1 do
    local message = sources[i]
    if not message.slot then
      message.slot, records[#records + 1] = #records, message.record
    end
    trail[#trail + 1] = pack("<I2I4", message.slot, offsets[i] - 1)
  end
  return table.concat(trail)
end

local trails = {}
for _ = 1, request.walks do
  trails[#trails + 1] = walk()
  if budget <= 0 then break end
end
return { records, trails }
