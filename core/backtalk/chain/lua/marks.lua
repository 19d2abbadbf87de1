-- Marks against relearning. Each is the time before which no version may be learned, and when it was made.
-- A wipe lifts the marks that were made before it, but keeps them for a restore that undoes it.

local function last_lifted()
  return tonumber(call("HGET", key.room, "lifted")) or -1
end

local function barred_until(mark, lifted)
  local time, made = (mark or ""):match("^(%S*) ?(%S*)$")
  return (tonumber(made) or 0) > lifted and tonumber(time) or -math.huge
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
    if time > barred_until(call("HGET", key.erased, id), lifted) then
      call("HSET", key.erased, id, ("%.17g %.17g"):format(time, math.max(now, lifted + 1)))
    end
  end
end
