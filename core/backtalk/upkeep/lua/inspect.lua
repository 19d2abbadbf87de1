-- Read some bags of one index at one instant, with all that belongs to them, trusting none of it.
--
-- index, names  which bags
-- ranks         the sorted sets that rank this index's bags
-- fields        for each bag, the fields of `pages` that were seen under its name

local index, bags = indexes[request.index], {}

for i, name in ipairs(request.names) do
  local directory = call("HGET", key.pages, directory_field(index, name)) or ""
  local bag, fields, listed = { index = index, name = name, directory = directory }, {}, {}
  for page = 1, floor(#directory / LABEL) do
    fields[page] = page_field(bag, page)
    listed[fields[page]] = true
  end
  local strays, ranks = {}, {}
  for _, field in ipairs(request.fields[i]) do
    if not listed[field] and call("HEXISTS", key.pages, field) == 1 then strays[#strays + 1] = field end
  end
  for j, sorted_set in ipairs(request.ranks) do ranks[j] = call("ZSCORE", key[sorted_set], name) end
  local named = request.index == "authors" and call("HEXISTS", key.names, name)
  bags[i] = { name, call("HGET", index.key, name), directory, get_many(key.pages, fields), strays, ranks, named }
end
return { call("HGET", key.room, "next"), bags }
