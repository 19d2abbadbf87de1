-- Describe the backlog, as `Extent` in backlog.py.

local waiting = backlog()
return waiting and { waiting.first, next_message(), waiting.stamp, waiting.attended }
