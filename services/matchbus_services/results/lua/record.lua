-- Records a match once: its result, and each player's history, ratings and leaderboard place.
--
-- KEYS  the result, the leaderboard, then for each player: history, ratings, the mark of an erased player
-- ARGV  the record, its seconds, the length of a history, then for each player:
--       id, the history's seconds, ratings as read, new ratings ("" if unrated), rating
--
-- Returns the record that stands, or nothing if ratings have changed since they were read.

local earlier = redis.call("GET", KEYS[1])
if earlier then
  return earlier
end

local players = (#KEYS - 2) / 3
local function player(number)
  return KEYS[3 * number], KEYS[3 * number + 1], unpack(ARGV, 5 * number - 1, 5 * number + 3)
end

for number = 1, players do
  local _, ratings, _, _, read, new = player(number)
  if new ~= "" and (redis.call("GET", ratings) or "") ~= read then
    return nil
  end
end

redis.call("SET", KEYS[1], ARGV[1], "EX", ARGV[2])
for number = 1, players do
  local history, ratings, id, seconds, _, new, rating = player(number)
  if redis.call("EXISTS", KEYS[3 * number + 2]) == 0 then
    redis.call("LPUSH", history, ARGV[1])
    redis.call("LTRIM", history, 0, ARGV[3] - 1)
    redis.call("EXPIRE", history, seconds)
    if new ~= "" then
      redis.call("SET", ratings, new)
      redis.call("ZADD", KEYS[2], rating, id)
    end
  end
end
return ARGV[1]
