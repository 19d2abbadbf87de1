-- Raise the next message number to at least the request.

if (tonumber(call("HGET", key.room, "next")) or 0) < request then call("HSET", key.room, "next", request) end
