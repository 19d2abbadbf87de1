-- The backlog, if there is one: the messages from number `first` on, whose words and pairs are yet to be entered.

local function backlog()
  local first, stamp, attended_until = unpack(call("HMGET", key.backlog, "first", "stamp", "until"))
  return first and {
    first = tonumber(first),
    stamp = stamp,
    attended = tonumber(call("TIME")[1]) <= tonumber(attended_until),
  }
end

local function next_message()
  return tonumber(call("HGET", key.room, "next")) or 0
end
