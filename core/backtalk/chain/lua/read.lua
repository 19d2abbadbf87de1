-- Read bags of one index. Returns the number of messages, then each bag's size and entries.
--
-- index, names  which bags
-- pages         the most pages to read of each; without it, all
-- seed          with it, those pages are spread over the bag at random; without it, they are the newest

local index, most = indexes[request.index], request.pages or math.huge
local answer = { call("HLEN", key.messages) }
if request.seed then math.randomseed(request.seed) end

for i, head in ipairs(get_many(index.key, request.names)) do
  local bag = open_bag(index, request.names[i], head)
  answer[i + 1] = { size_of(bag), some_entries(bag, most, request.seed) }
end
return answer
