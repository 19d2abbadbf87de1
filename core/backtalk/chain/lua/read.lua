-- Read bags of one index. Returns the number of messages, then each bag's size and entries.
--
-- index, names  which bags
-- pages         the most pages to read of each; without it, all
-- seed          with it, those pages are spread over the bag at random; without it, they are the newest

local index, most = indexes[request.index], request.pages
local answer = { call("HLEN", key.messages) }
if request.seed then math.randomseed(request.seed) end

for i, head in ipairs(get_many(index.key, request.names)) do
  local bag = open_bag(index, request.names[i], head)
  local pages, first, stride = #bag.directory / LABEL, 1, 1
  if most and pages > most then
    first = pages - most + 1
    if request.seed and most > 0 then
      stride = pages / most
      first = 1 + random() * stride
    end
  end
  answer[i + 1] = { size_of(bag), entries_of(bag, first, stride) }
end
return answer
