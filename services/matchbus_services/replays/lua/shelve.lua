#!lua flags=allow-oom
-- Puts an item on a shelf unless it is there, then drops the oldest while they are stale or the
-- shelf is over its budget. It runs when Redis is full, because an archive replaces a larger log.
--
-- KEYS[1]  the item, a hash
-- KEYS[2]  sorted set of the shelf's items, by when they were put there
-- KEYS[3]  hash of each item's size in bytes, and their "total"
-- KEYS[4]  sorted set of the matches whose items are awaited
-- ARGV     match, field, value, size, the item's life in ms, the shelf's in ms, budget in bytes

local item, order, sizes, awaited = unpack(KEYS)
local match, field, value, size, life, longest, budget = unpack(ARGV)

redis.call("ZREM", awaited, match)
if redis.call("HSETNX", item, field, value) == 0 then
  return
end
redis.call("PEXPIRE", item, life)

local clock = redis.call("TIME")
local now = clock[1] * 1000 + clock[2] / 1000
local total = redis.call("HINCRBY", sizes, "total", size - (redis.call("HGET", sizes, item) or 0))
redis.call("HSET", sizes, item, size)
redis.call("ZADD", order, now, item)

-- Bounded, so that a budget lowered by gigabytes takes effect over several calls.
for _ = 1, 2000 do
  local oldest, since = unpack(redis.call("ZRANGE", order, 0, 0, "WITHSCORES"))
  if oldest == item or (total <= tonumber(budget) and since + longest > now) then
    break
  end
  total = redis.call("HINCRBY", sizes, "total", 0 - (redis.call("HGET", sizes, oldest) or 0))
  redis.call("HDEL", sizes, oldest)
  redis.call("ZREM", order, oldest)
  redis.call("UNLINK", oldest)
end
redis.call("PEXPIRE", order, longest)
redis.call("PEXPIRE", sizes, longest)
