-- Change a room's own fields, and give it a new revision so that every process notices.
--
-- revision  the new one
-- set       field -> value
-- unset     fields to delete
-- wipe      whether to drop the chain too, which is all but the first two keys

if request.wipe then redis.call("UNLINK", unpack(KEYS, 3)) end
for _, field in ipairs(request.unset) do redis.call("HDEL", key.room, field) end
for field, value in pairs(request.set) do redis.call("HSET", key.room, field, value) end
redis.call("HSET", key.room, "revision", request.revision)
