import { Script } from '../script.js';

/**
 * A fair semaphore. KEYS[1] holds the leases in their order of arrival, and the first `limit` of them have the slots.
 * KEYS[2] holds when each expires.
 *
 * ARGV is the JSON of a `SlotRequest`, and the channel. The reply has the place of each lease in `take`, from 0, or -1
 * if there was no room. Leases that have moved up into a slot are announced.
 */
export const SLOTS = new Script(`
local call, order, expiry = redis.call, KEYS[1], KEYS[2]
local request = cjson.decode(ARGV[1])
local limit, time = request.limit, call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local expiresAt, hadWaiters, freed = now + request.lifeMs, call('ZCARD', order) > limit, 0

local function remove(lease)
  local place = hadWaiters and call('ZRANK', order, lease)
  if place and place < limit then freed = freed + 1 end
  call('ZREM', order, lease)
  call('ZREM', expiry, lease)
end

for _, lease in ipairs(request.free) do remove(lease) end
for _, lease in ipairs(call('ZRANGEBYSCORE', expiry, '-inf', now)) do remove(lease) end

-- A body that is running counts, though it began in an outage or its lease has lapsed.
for _, lease in ipairs(request.hold) do
  call('ZADD', order, 0, lease)
  call('ZADD', expiry, expiresAt, lease)
end

if freed > 0 then
  local leases = call('ZRANGE', order, math.max(0, limit - freed), limit - 1)
  if #leases > 0 then
    redis.pcall('PUBLISH', ARGV[2], cjson.encode({ type = 'slots', resource = request.resource, leases = leases }))
  end
end

local places, last = {}, nil
for index, lease in ipairs(request.take) do
  local place = call('ZRANK', order, lease)
  if not place then
    place = call('ZCARD', order)
    if place >= limit + request.maxQueued then place = -1
    else
      last = (last or tonumber(call('ZRANGE', order, -1, -1, 'WITHSCORES')[2] or 0)) + 1
      call('ZADD', order, last, lease)
    end
  end
  if place >= 0 then call('ZADD', expiry, expiresAt, lease) end
  places[index] = place
end
call('PEXPIRE', order, request.lifeMs)
call('PEXPIRE', expiry, request.lifeMs)
return places
`);
