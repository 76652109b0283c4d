import { EPSILON, REFUSED } from '../../algorithms/rate/limiter.js';
import { Script } from '../script.js';
import { BUCKETS } from './buckets.js';
import { WINDOW, WINDOW_REST } from './window.js';

/** The actions, as the script knows them. */
export const ACTION_CODES = { take: 0, quote: 1, charge: 2, refund: 3 };

/** A key's state `s` is a list, which is far cheaper to make than a table with names. These are its places. */
const PLACES: Record<string, number> = {
  ...{ name: 1, limit: 2, lockedUntil: 3, isChanged: 4 },
  ...{ latestAt: 5, latestCount: 6, olderCount: 7, head: 8, tail: 9, recent: 10 },
  ...{ level: 5, at: 6, batchMs: 7 },
};

const CONSTANTS = {
  EPSILON,
  REFUSED,
  QUOTE: ACTION_CODES.quote,
  CHARGE: ACTION_CODES.charge,
  REFUND: ACTION_CODES.refund,
};

/** Calls that are not all granted at once, one by one. It adds the waits and the readings to the answer. */
const JUDGE = `
local function verdictOf(part)
  local s = states[part]
  return s.lockedUntil > now and REFUSED or s.limit.algorithm.check(s, costs[part])
end

local function report(answer, part, isRefusal)
  local s = states[part]
  local limit, algorithm = s.limit, s.limit.algorithm
  local used, lockedMs, remaining, afterMs = algorithm.used(s), max(0, s.lockedUntil - now), 0, 0
  if isRefusal then
    afterMs = max(lockedMs, algorithm.retryAfter(s, costs[part], true))
  elseif limit.size then
    remaining = max(0, floor(limit.size - used + EPSILON))
    afterMs = algorithm.retryAfter(s, remaining + 1, false)
  else
    afterMs = algorithm.retryAfter(s, 1, true)
    remaining = afterMs > 0 and 0 or 1
  end
  local refuses = isRefusal and verdictOf(part) == REFUSED
  for _, figure in ipairs({ refuses and 1 or 0, used, afterMs, remaining, lockedMs }) do
    answer[#answer + 1] = figure < huge and figure or -1
  end
end

-- The longest wait, or REFUSED. Only the first part to refuse locks its key out, and never for longer than it is.
local function longestWait()
  local longestMs = 0
  for part = 1, parts do
    local waitMs, s = verdictOf(part), states[part]
    if waitMs == REFUSED then
      if s.limit.lockMs and s.lockedUntil <= now then s.lockedUntil, s.isChanged = now + s.limit.lockMs, true end
      return REFUSED
    end
    longestMs = max(longestMs, waitMs)
  end
  return longestMs
end

function judge(passed, calls, isQuote)
  local answer, isRefusal = { passed, 0 }, false
  for _ = passed + 1, calls do
    local waitMs = longestWait()
    isRefusal = waitMs == REFUSED
    if isRefusal then break end
    takeAll(1)
    answer[2], answer[#answer + 1] = answer[2] + 1, waitMs
  end
  if isRefusal or isQuote then for part = 1, parts do report(answer, part, isRefusal) end end
  return answer
end
`;

// Redis makes a script's functions anew on every run, so those that most runs do not need are made on demand.
const SOURCE = `
local call = redis.call
local time = call('TIME')
local now = time[1] * 1000 + time[2] / 1000
local stamp = '[' .. time[1] .. ',' .. time[2]
if now > tonumber(ARGV[1]) then return stamp .. ']' end

local pack, spread, unpack, sub = struct.pack, unpack, struct.unpack, string.sub
local min, max, floor, huge = math.min, math.max, math.floor, math.huge
local algorithms = {}

-- Formatting a number is slow, and most keys of a batch get the same life.
local lastLifeMs, lastLife
local function lifeOf(ms)
  if ms ~= lastLifeMs then lastLifeMs, lastLife = ms, string.format('%d', (ms < 1e13 and ms or 1e13) + 1000) end
  return lastLife
end
${WINDOW}
local limits, keys, input = spread(cjson.decode(ARGV[2]))
for index = 1, #limits do
  local limit = limits[index]
  if not algorithms[limit.family] then ${BUCKETS} end
  limit.algorithm = algorithms[limit.family]
end

local names, raws, scope = {}, {}, KEYS[1]
for index = 1, #keys / 2 do names[index] = scope .. limits[keys[2 * index - 1]].stem .. keys[2 * index] end

local byName, loaded, states, costs, parts, judge = {}, {}, {}, {}, 0, nil

local function takeAll(calls)
  for part = 1, parts do
    local s = states[part]
    s.limit.algorithm.take(s, costs[part] * calls)
    s.isChanged = true
  end
end

local answers, run, at, index = nil, 0, 1, 0
while input[at] do
  local action, calls, count, payment = input[at], input[at + 1], input[at + 2], at + 3
  at = action == REFUND and at + 6 or at + 3
  parts, run = input[at], run + 1
  local passed = calls
  for part = 1, parts do
    -- A thousand at a time, since Lua's stack is small.
    if index % 1000 == 0 then raws = call('MGET', spread(names, index + 1, min(#names, index + 1000))) end
    index = index + 1
    local name, limit, cost = names[index], limits[keys[2 * index - 1]], count * input[at + part]
    local s = byName[name]
    if not s then
      s = limit.algorithm.load(name, limit, raws[(index - 1) % 1000 + 1])
      byName[name], loaded[#loaded + 1] = s, s
    end
    states[part], costs[part], s.limit = s, cost, limit
    if action < CHARGE then
      local fitting = s.lockedUntil > now and 0 or limit.algorithm.fits(s, cost, calls)
      if fitting < passed then passed = fitting end
    end
  end
  if not judge and (passed < calls or action == QUOTE or action == REFUND) then ${WINDOW_REST}${JUDGE} end
  if action == REFUND then
    for part = 1, parts do
      local s, paid = states[part], input[payment] * input[at + part]
      s.limit.algorithm.refund(s, costs[part], paid, input[payment + 1], input[payment + 2])
      s.isChanged = true
    end
  elseif passed > 0 then takeAll(passed) end
  if passed < calls or action == QUOTE then
    answers = answers or {}
    answers[string.format('%d', run)] = judge(passed, calls, action == QUOTE)
  end
  at = at + parts + 1
end

for index = 1, #loaded do
  local s = loaded[index]
  if s.isChanged then
    local value, lifeMs = s.limit.algorithm.save(s)
    call('SET', s.name, value, 'PX', lifeOf(s.lockedUntil > now + lifeMs and s.lockedUntil - now or lifeMs))
  end
end
return stamp .. ',' .. (answers and cjson.encode(answers) or '{}') .. ']'
`;

/**
 * Decides a batch of requests about one resource. KEYS[1] begins the name of each of its keys.
 *
 * ARGV is a deadline and the JSON of three lists: the limits; each part's limit and key; and for each run of equal
 * requests its action, its length, the cost, for a refund the payment's three numbers, the number of parts, and each
 * part's multiple of the cost.
 *
 * The reply is JSON: Redis's seconds and microseconds, and unless the deadline has passed the answers, by run. A run
 * that is granted at once has none. An answer is how many calls are granted at once, how many more are granted, their
 * waits, and five numbers for each part's reading. -1 stands for infinity.
 */
export const DECIDE = new Script(
  SOURCE.replace(/\bs\.(\w+)/g, (field, name: string) => (name in PLACES ? `s[${PLACES[name]}]` : field)).replace(
    new RegExp(`\\b(${Object.keys(CONSTANTS).join('|')})\\b`, 'g'),
    (name) => `(${CONSTANTS[name as keyof typeof CONSTANTS]})`,
  ),
);
