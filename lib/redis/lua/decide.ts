import { EPSILON, REFUSED } from '../../algorithms/rate/limiter.js';
import { Script } from '../script.js';
import { BUCKETS } from './buckets.js';
import { WINDOW, WINDOW_REST } from './window.js';

/** The actions, as the script knows them. */
export const ACTION_CODES = { take: 0, quote: 1, charge: 2, refund: 3 };

/** Calls that are not all granted at once, one by one. It adds the waits and the readings to the answer. */
const JUDGE = `
local function verdictOf(part)
  local s = states[part]
  return s[LOCKED_UNTIL] > now and REFUSED or s[LIMIT].algorithm.check(s, costs[part])
end

local function report(answer, part, isRefusal)
  local s = states[part]
  local limit, algorithm = s[LIMIT], s[LIMIT].algorithm
  local used, lockedMs, remaining, afterMs = algorithm.used(s), max(0, s[LOCKED_UNTIL] - now), 0, 0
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
      local lockMs = s[LIMIT].lockMs
      if lockMs and s[LOCKED_UNTIL] <= now then s[LOCKED_UNTIL], s[IS_CHANGED] = now + lockMs, true end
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
local EPSILON, REFUSED = ${EPSILON}, ${REFUSED}
local QUOTE, CHARGE, REFUND = ${ACTION_CODES.quote}, ${ACTION_CODES.charge}, ${ACTION_CODES.refund}

-- A key's state s is a list, which is far cheaper to make than a table with names. These are its places.
local NAME, LIMIT, LOCKED_UNTIL, IS_CHANGED = 1, 2, 3, 4
local LATEST_AT, LATEST_COUNT, OLDER_COUNT, HEAD, TAIL, RECENT = 5, 6, 7, 8, 9, 10
local LEVEL, AT, BATCH_MS = 5, 6, 7

local limits, limitOfPart, input = spread(cjson.decode(ARGV[2]))
local hasHistories = #KEYS > #limitOfPart

-- Formatting a number is slow, and most keys of a batch get the same life.
local lastLifeMs, lastLife
local function lifeOf(ms)
  if ms ~= lastLifeMs then lastLifeMs, lastLife = ms, string.format('%d', (ms < 1e13 and ms or 1e13) + 1000) end
  return lastLife
end
${WINDOW}
for index = 1, #limits do
  local limit = limits[index]
  if not algorithms[limit.family] then ${BUCKETS} end
  limit.algorithm = algorithms[limit.family]
end

local byName, loaded, states, costs, parts, raws, judge = {}, {}, {}, {}, 0, nil, nil

local function takeAll(calls)
  for part = 1, parts do
    local s = states[part]
    s[LIMIT].algorithm.take(s, costs[part] * calls)
    s[IS_CHANGED] = true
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
    if index % 1000 == 0 then raws = call('MGET', spread(KEYS, index + 1, min(#limitOfPart, index + 1000))) end
    index = index + 1
    local name, limit, cost = KEYS[index], limits[limitOfPart[index]], count * input[at + part]
    local s = byName[name]
    if not s then
      s = limit.algorithm.load(name, limit, raws[(index - 1) % 1000 + 1])
      if not s then return stamp .. ',"histories"]' end
      byName[name], loaded[#loaded + 1] = s, index
    end
    states[part], costs[part], s[LIMIT] = s, cost, limit
    if action < CHARGE then
      local fitting = s[LOCKED_UNTIL] > now and 0 or limit.algorithm.fits(s, cost, calls)
      if fitting < passed then passed = fitting end
    end
  end
  if not judge and (passed < calls or action == QUOTE or action == REFUND) then ${WINDOW_REST}${JUDGE} end
  if action == REFUND then
    for part = 1, parts do
      local s, paid = states[part], input[payment] * input[at + part]
      s[LIMIT].algorithm.refund(s, costs[part], paid, input[payment + 1], input[payment + 2])
      s[IS_CHANGED] = true
    end
  elseif passed > 0 then takeAll(passed) end
  if passed < calls or action == QUOTE then
    answers = answers or {}
    answers[string.format('%d', run)] = judge(passed, calls, action == QUOTE)
  end
  at = at + parts + 1
end

local usage = ''
for place = 1, #loaded do
  local s = byName[KEYS[loaded[place]]]
  if s[IS_CHANGED] then
    local size, algorithm = s[LIMIT].size, s[LIMIT].algorithm
    if size and algorithm.atMost(s) * 16 > size then
      usage = usage .. string.format(',%d,%d', loaded[place], min(algorithm.used(s), 1e15))
    end
    local value, lifeMs = algorithm.save(s)
    call('SET', s[NAME], value, 'PX', lifeOf(s[LOCKED_UNTIL] > now + lifeMs and s[LOCKED_UNTIL] - now or lifeMs))
  end
end
return stamp .. ',' .. (answers and cjson.encode(answers) or '{}') .. usage .. ']'
`;

/**
 * Decides a batch of requests about one resource. KEYS holds each part's counter, and then the histories of those that
 * are windows. Few keys have a history, so these are left out until the script answers "histories".
 *
 * ARGV is a deadline and the JSON of three lists: the limits; each part's limit; and for each run of equal requests its
 * action, its length, the cost, for a refund the payment's three numbers, the number of parts, and each part's multiple
 * of the cost.
 *
 * The reply is JSON: Redis's seconds and microseconds, and unless the deadline has passed the answers, by run. A run
 * that is granted at once has none. An answer is how many calls are granted at once, how many more are granted, their
 * waits, and five numbers for each part's reading. -1 stands for infinity. Pairs of a part's number and what its key
 * has used follow, for the keys that have used more than a sixteenth of their limit.
 */
export const DECIDE = new Script(SOURCE);
