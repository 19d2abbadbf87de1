-- One step in entering a slice of the backlog. Returns 0, and does nothing, if the backlog has changed.
--
-- first, stamp  the backlog's, when the slice was read
-- entries       by index, some bags' names and all of the slice's entries for each
-- entered       in the last step, the number before which every message has now been entered

local waiting = backlog()
if not waiting or waiting.first ~= request.first or waiting.stamp ~= request.stamp then return 0 end

if request.entries then
  for name, bags in pairs(request.entries) do append(indexes[name], bags, missing_from) end
elseif request.entered < next_message() then
  call("HSET", key.backlog, "first", request.entered)
else
  call("DEL", key.backlog)
end
return 1
