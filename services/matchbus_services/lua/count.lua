#!lua flags=allow-oom
-- Adds ARGV[1] to the counter KEYS[1], which lives ARGV[2] seconds from its first use.

local total = redis.call("INCRBY", KEYS[1], ARGV[1])
if total > 0 then
  redis.call("EXPIRE", KEYS[1], ARGV[2], "LT") -- It has none yet, or the clock was set back.
else
  redis.call("DEL", KEYS[1])
end
return total
