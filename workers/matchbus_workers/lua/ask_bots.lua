#!lua flags=allow-oom
-- Adds requests for bots' moves to their stream, so that it holds one for each seat at most.
--
-- KEYS  the stream
-- ARGV  its group; the seconds that a request, or a stream that no one uses, lasts; then for each
--       request the id of the seat's last entry ("" for none), 1 if it replaces that entry or 0 if
--       it repeats it, and the request
--
-- Returns the id of each request's entry.

if redis.call("EXISTS", KEYS[1]) == 0 then
  redis.call("XGROUP", "CREATE", KEYS[1], ARGV[1], "0", "MKSTREAM")
end
redis.call("EXPIRE", KEYS[1], ARGV[2])
redis.call("XTRIM", KEYS[1], "MINID", string.format("%d000", redis.call("TIME")[1] - ARGV[2]))

-- Its reader may have died or frozen before it could delete the entry.
local function was_read(id)
  local last_delivered = redis.call("XINFO", "GROUPS", KEYS[1])[1][8]
  return #redis.call("XRANGE", KEYS[1], id, last_delivered, "COUNT", 1) > 0
end

local ids = {}
for at = 3, #ARGV, 3 do
  local id = ARGV[at]
  if id ~= "" and (ARGV[at + 1] == "1" or was_read(id)) then
    redis.call("XDEL", KEYS[1], id)
  end
  -- A repeated request that no one has read yet keeps its place.
  if id == "" or #redis.call("XRANGE", KEYS[1], id, id) == 0 then
    id = redis.call("XADD", KEYS[1], "*", "request", ARGV[at + 2])
  end
  ids[#ids + 1] = id
end
return ids
