-- Random messages for each of some words, or of some pairs. Returns a list of records for each, none twice.
--
-- states  the words or pairs
-- pages   how many of each bag's pages are drawn from, beside its tail
-- each    the most draws for one state
-- draws   the most in all; they are spent on the first states, and so are the `bytes` of records
-- seed    for every random choice

local draws, bytes, drawn, answer = request.draws, request.bytes, {}, {}
math.randomseed(request.seed)

-- Some entries, and where each of a state's begins. A word's are evenly spaced, so they are only counted.
local function entries_for(state)
  if not state:find(" ", 1, true) then
    local entries = some_entries(open_bag(indexes.words, state), request.pages, true)
    return entries, {}, #entries / indexes.words.width
  end
  local tag, name = place(state, PAIR_BAGS)
  local entries = some_entries(open_bag(indexes.pairs, name), request.pages, true)
  local starts = tagged(entries, tag)
  return entries, starts, #starts
end

for i, state in ipairs(request.states) do
  if draws <= 0 or bytes <= 0 then break end
  local entries, starts, count = entries_for(state)
  local function start(slot) return starts[slot] or (slot - 1) * indexes.words.width + 1 end
  local records = {}
  for left = count, math.max(count - min(request.each, draws), 0) + 1, -1 do
    local slot = random(left)
    local number = entries:sub(start(slot), start(slot) + 3)
    starts[slot] = start(left) -- The last takes the place of the one that is drawn.
    local record = bytes > 0 and not drawn[number] and call("HGET", key.messages, number)
    if record then records[#records + 1], drawn[number], bytes = record, true, bytes - #record end
  end
  answer[i], draws = records, draws - #records
end
return answer
