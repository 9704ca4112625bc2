#!lua flags=allow-oom
-- Renews one process's lease and reports on all of them.
--
-- KEYS[1]  hash of process id to its record
-- KEYS[2]  hash of process id to the end of its lease, in ms
-- ARGV     process id, its record ("" to only look), lease in ms, prefix of the processes' channels
--
-- Returns the time in ms, whether the process was listed before, and for each process its record,
-- the ms left on its lease, and whether its channel has a listener. A killed process loses its
-- listener at once; a frozen or cut-off one lets its lease run out.

local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local listed = 1

if ARGV[2] ~= "" then
  listed = 1 - redis.call("HSET", KEYS[1], ARGV[1], ARGV[2])
  redis.call("HSET", KEYS[2], ARGV[1], now + ARGV[3])
end

local report = {}
local records = redis.call("HGETALL", KEYS[1])
for i = 1, #records, 2 do
  local id = records[i]
  local lease = redis.call("HGET", KEYS[2], id) or 0
  local listeners = redis.call("PUBSUB", "NUMSUB", ARGV[4] .. id)[2]
  report[#report + 1] = {records[i + 1], lease - now, listeners}
end
return {now, listed, report}
