-- Authors' names. When one leaves the chain, its digests stay among the former names.

local ERASED_FIRST = 2 ^ 40 -- Added to a rank, so that names which only rolled off are the first to make room.

-- The ids and names that a write would take out: those of authors with no other message, and replaced names.
-- A public feed has no end of authors, and nobody there is called by their id, so it keeps none.
local function departing_labels(old, new)
  if call("HEXISTS", key.room, "followed") == 1 then return {} end
  local labels, authors, names = {}, old and old.entries.authors, new and new.names or {}
  for i, id in ipairs(authors and authors[1] or {}) do
    if size_of(open_bag(indexes.authors, id)) * indexes.authors.width <= #authors[2][i] then
      labels[#labels + 1] = id
      labels[#labels + 1] = call("HGET", key.names, id) or nil
    end
  end
  local ids = {}
  for i = 1, #names / 2 do ids[i] = names[2 * i - 1] end
  for i, name in ipairs(get_many(key.names, ids)) do
    if name and name ~= names[2 * i] then labels[#labels + 1] = name end
  end
  return labels
end

local function keep_former_names(labels, digests, were_erased)
  if #labels == 0 then return end
  local score = call("TIME")[1] + (were_erased and ERASED_FIRST or 0)
  for _, label in ipairs(labels) do
    for _, digest in ipairs(digests[label]) do call("ZADD", key.former, "GT", score, digest) end
  end
  call("ZREMRANGEBYRANK", key.former, 0, -MOST_FORMER_NAMES - 1)
end

function indexes.authors.changed(bag)
  if size_of(bag) == 0 then call("HDEL", key.names, bag.name) end
end
