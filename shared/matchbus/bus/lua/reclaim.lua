#!lua flags=allow-oom
-- Puts the jobs that silent processes hold back in their queues. dramatiq's own step for this
-- runs KEYS, which would stall every match for as long as it takes to list all accounts.
--
-- KEYS[1]  dramatiq's namespace
-- ARGV     the time in ms before which a heartbeat is too old, then every queue

local heartbeats = KEYS[1] .. ":__heartbeats__"
for _, holder in ipairs(redis.call("ZRANGE", heartbeats, 0, ARGV[1], "BYSCORE")) do
  for i = 2, #ARGV do
    local held = KEYS[1] .. ":__acks__." .. holder .. "." .. ARGV[i]
    for _, id in ipairs(redis.call("SMEMBERS", held)) do
      redis.call("RPUSH", KEYS[1] .. ":" .. ARGV[i], id)
    end
    redis.call("UNLINK", held)
  end
  redis.call("ZREM", heartbeats, holder)
end
