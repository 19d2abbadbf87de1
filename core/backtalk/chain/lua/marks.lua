-- Marks against relearning. Each is the time before which no version may be learned, and when it was made.
-- A wipe lifts the moderators' marks that were made before it, but keeps them for a restore that undoes it.
-- `Mark` in marks.py reads the same fields.

local UNTIL_WIPE = 1e18

local function last_lifted()
  return tonumber(call("HGET", key.room, "lifted")) or -1
end

-- A mark's time, when it was made, and the time that holds through a wipe.
local function read_mark(mark)
  local time, made, edited = (mark or ""):match("^(%S*) ?(%S*) ?(%S*)$")
  time = tonumber(time) or -math.huge
  return time, tonumber(made) or 0, time ~= UNTIL_WIPE and time or tonumber(edited) or -math.huge
end

local function barred_until(mark, lifted)
  local time, made, lasting = read_mark(mark)
  return made > lifted and time or lasting
end

-- The places, from 0, of the new records that a mark on their own id or on their thread keeps out.
local function barred_among(new)
  local barred = {}
  if call("EXISTS", key.erased) == 0 then return barred end
  local lifted, of_threads = last_lifted(), get_many(key.erased, new.threads)
  for i, own in ipairs(get_many(key.erased, new.ids)) do
    for _, mark in ipairs({ own, of_threads[i] }) do
      if mark and barred_until(mark, lifted) > new.versions[i] then
        barred[#barred + 1] = i - 1
        break
      end
    end
  end
  return barred
end

local function leave_marks(marks, now)
  local lifted = last_lifted()
  for id, time in pairs(marks) do
    local mark = call("HGET", key.erased, id)
    local barred, lasting = barred_until(mark, lifted), select(3, read_mark(mark))
    if time > (time == UNTIL_WIPE and barred or lasting) then
      if time ~= UNTIL_WIPE then lasting = time end
      time = math.max(time, barred)
      local edited = time > lasting and lasting > -math.huge and (" %.17g"):format(lasting) or ""
      call("HSET", key.erased, id, ("%.17g %.17g%s"):format(time, math.max(now, lifted + 1), edited))
    end
  end
end
