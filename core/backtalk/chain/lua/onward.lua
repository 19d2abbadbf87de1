-- Some pages of a bag, from the one that may hold a number on. Returns their entries, and the number to go on
-- from unless the pages end there. A number keeps its place however pages merge meanwhile.

local index, name, from, most = unpack(request)
local bag, fields = open_bag(indexes[index], name), {}
while #fields < most do
  -- This passes over any further pages that one message has filled.
  local page = seek(bag.directory, LABEL, from) / LABEL + 1
  if page > #bag.directory / LABEL then return { table.concat(get_many(key.pages, fields)) .. bag.tail, false } end
  fields[#fields + 1], from = page_field(bag, page), read("<I4", label_of(bag.directory, page)) + 1
end
return { table.concat(get_many(key.pages, fields)), from }
