#!lua flags=no-writes
-- Returns for each of KEYS its type, a string's value or a list's items, and its expiry in Unix ms.

local found = {}
for i, key in ipairs(KEYS) do
  local kind, value = redis.call("TYPE", key).ok, false
  if kind == "string" then
    value = redis.call("GET", key)
  elseif kind == "list" then
    value = redis.call("LRANGE", key, 0, -1)
  end
  found[i] = {kind, value, redis.call("PEXPIRETIME", key)}
end
return found
