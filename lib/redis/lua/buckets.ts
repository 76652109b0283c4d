/** `TokenBucket` and `LeakyBucket` in Lua. A key holds the end of its lock-out, a level, and the time of that level. */
export const BUCKETS = `
local function loadBucket(name, limit, raw)
  local lockedUntil, level, at = 0, 0, -huge
  if raw then lockedUntil, level, at = unpack('<ddd', raw) end
  return { name, limit, lockedUntil, false, level, at, 0 }
end

local function saveBucket(s, lifeMs) return pack('<ddd', s[LOCKED_UNTIL], s[LEVEL], s[AT]), lifeMs end

-- Its level is the tokens that are missing, which still means the same after a change of capacity.
local token = { load = loadBucket }
algorithms.t = token

function token.used(s) return max(0, s[LEVEL] - max(0, now - s[AT]) * s[LIMIT].tokensPerMs) end

token.atMost = token.used

function token.wait(s, cost)
  local limit = s[LIMIT]
  if cost > limit.size then return huge end
  local missing = cost - (limit.size - token.used(s))
  return missing <= EPSILON and 0 or missing / limit.tokensPerMs
end

function token.check(s, cost)
  local waitMs = token.wait(s, cost)
  return waitMs <= s[LIMIT].maxWaitMs + EPSILON and waitMs or REFUSED
end

function token.fits(s, cost, calls)
  if token.wait(s, cost) > 0 then return 0 end
  return cost == 0 and calls or floor((s[LIMIT].size - token.used(s) + EPSILON) / cost)
end

function token.retryAfter(s, cost, mayWait)
  return max(0, token.wait(s, cost) - (mayWait and s[LIMIT].maxWaitMs or 0) - EPSILON)
end

function token.take(s, cost) s[LEVEL], s[AT] = token.used(s) + cost, now end

function token.refund(s, cost, paid, paidAt, waitMs)
  local limit = s[LIMIT]
  local refilled = (now - paidAt - waitMs) * limit.tokensPerMs
  local promisedBehind = max(0, min(0, refilled) - (limit.size - token.used(s)))
  local refund = min(cost, paid - max(0, refilled)) - (limit.maxWaitMs > 0 and promisedBehind or 0)
  if refund > 0 then token.take(s, -refund) end
end

function token.save(s) return saveBucket(s, token.used(s) / s[LIMIT].tokensPerMs) end

-- Its level is how long after that time the latest call starts.
local leaky = { load = loadBucket }
algorithms.l = leaky

function leaky.wait(s, cost)
  local waitMs = s[LEVEL] + cost * s[LIMIT].spacingMs - max(0, now - s[AT])
  return waitMs > EPSILON and waitMs or 0
end

function leaky.check(s, cost)
  local waitMs = leaky.wait(s, cost)
  return (waitMs == 0 or waitMs <= s[LIMIT].maxWaitMs) and waitMs or REFUSED
end

function leaky.fits() return 0 end

function leaky.retryAfter(s, cost) return max(0, leaky.wait(s, cost) - max(EPSILON, s[LIMIT].maxWaitMs)) end

function leaky.used(s) return math.ceil(leaky.wait(s, 1) / s[LIMIT].spacingMs - EPSILON) + 0 end

function leaky.take(s, cost) s[LEVEL], s[AT], s[BATCH_MS] = leaky.wait(s, cost), now, cost * s[LIMIT].spacingMs end

function leaky.refund(s, cost, _, paidAt, waitMs)
  if math.abs(s[AT] + s[LEVEL] - paidAt - waitMs) < 0.001 then s[LEVEL] = s[LEVEL] - cost * s[LIMIT].spacingMs end
end

function leaky.save(s) return saveBucket(s, max(0, s[LEVEL]) + max(s[LIMIT].memoryMs, s[BATCH_MS])) end
`;
