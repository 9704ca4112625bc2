#!lua flags=allow-oom
-- Renews one process's lease, and reports the changes that it follows.
--
-- KEYS[1]  hash of process id to its record
-- KEYS[2]  hash of process id to the end of its lease, in ms
-- KEYS[3]  hash of process id to its state when last checked, and "" to the time of the next check
-- ARGV     the prefix of the processes' channels, the prefix of the topics' keys, lease in ms,
--          process id ("" to only look), its record, 1 if more than its load has changed,
--          the time of its last heartbeat (0 to hear of everyone), and the topics that it follows
--
-- A topic is a sorted set of process ids by when each last changed. A role has two: "worker" has
-- what changes seldom, and "worker:load" has every change. A process's id starts with its role.
--
-- Returns the time in ms, whether the process was listed before, whether its channel has a
-- listener, and for each process its id, record, end of lease and listeners. A killed process loses
-- its listener at once; a frozen or cut-off one lets its lease run out.

local channels, topics, own, record, since = ARGV[1], ARGV[2], ARGV[4], ARGV[5], tonumber(ARGV[7])
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local GONE_MS, MAX_CHECK_GAP_MS = 60000, 200

local function listeners(id)
  return redis.call("PUBSUB", "NUMSUB", channels .. id)[2]
end

local function topic(id)
  return topics .. id:match("^%a*")
end

local function announce(id)
  redis.call("ZADD", topic(id), now, id)
  redis.call("ZADD", topic(id) .. ":load", now, id)
end

local function set_state(id, was, state)
  if state ~= was then
    redis.call("HSET", KEYS[3], id, state)
    announce(id)
  end
end

local function state_of(lease, heard)
  return (tonumber(lease) > now and "leased" or "expired") .. (heard > 0 and "" or ", unheard")
end

local function read_hash(key)
  local flat, found = redis.call("HGETALL", key), {}
  for i = 1, #flat, 2 do
    found[flat[i]] = flat[i + 1]
  end
  return found, #flat / 2
end

-- One heartbeat does this for all. The gap grows with their number, so the cost a second does not.
local function check_everyone()
  local leases, count = read_hash(KEYS[2])
  local states = read_hash(KEYS[3])
  states[""] = nil
  for id, lease in pairs(leases) do
    if tonumber(lease) > now + ARGV[3] then -- The clock has been set back.
      redis.call("HSET", KEYS[2], id, now + ARGV[3])
    end
    set_state(id, states[id], state_of(lease, listeners(id)))
    states[id] = nil
  end
  for id, state in pairs(states) do
    local gone_at = tonumber(state)
    if not gone_at then
      set_state(id, state, now)
    elseif now > gone_at + GONE_MS then
      redis.call("HDEL", KEYS[3], id)
      redis.call("ZREM", topic(id), id)
      redis.call("ZREM", topic(id) .. ":load", id)
    end
  end
  redis.call("HSET", KEYS[3], "", now + math.min(count, MAX_CHECK_GAP_MS))
end

local before, heard = false, 0
if own ~= "" then
  before, heard = redis.call("HGET", KEYS[1], own), listeners(own)
  redis.call("HSET", KEYS[2], own, now + ARGV[3])
  if before ~= record then
    redis.call("HSET", KEYS[1], own, record)
    redis.call("ZADD", topic(own) .. ":load", now, own)
  end
  if ARGV[6] == "1" or not before then
    announce(own)
  end
  local known = redis.call("HMGET", KEYS[3], own, "")
  set_state(own, known[1], state_of(now + ARGV[3], heard))
  local wait = (known[2] or 0) - now
  if wait <= 0 or wait > MAX_CHECK_GAP_MS then
    check_everyone()
  end
end

local report = {}
local function add(ids)
  for _, id in ipairs(ids) do
    local lease, count = tonumber(redis.call("HGET", KEYS[2], id)) or 0, listeners(id)
    report[#report + 1] = {id, redis.call("HGET", KEYS[1], id) or "", lease, count}
    if own ~= "" and lease > 0 and (lease <= now or count == 0) then
      -- The next check might miss this trouble, and so never announce its end.
      set_state(id, redis.call("HGET", KEYS[3], id), state_of(lease, count))
    end
  end
end

if since == 0 then
  add(redis.call("HKEYS", KEYS[1]))
else
  for at = 8, #ARGV do
    add(redis.call("ZRANGEBYSCORE", topics .. ARGV[at], math.min(since, now), "+inf"))
  end
end
return {now, before and 1 or 0, heard, report}
