/**
 * `Window` and `HitLog` in Lua. A key holds a header and a few recent slots, each a time and a count. Older slots move
 * to a second key, the history, so that a call's time does not grow with the traffic. Slots are numbered from the
 * history's first: `tail` is the first recent one, and `head` the first that may still count.
 */
export const WINDOW = `
local window, RECENT_SLOTS = {}, 8
algorithms.w = window

-- Nothing if the key has a history, or is about to get one, and the caller has not declared it.
function window.load(name, limit, raw)
  local lockedUntil, latestAt, latestCount, olderCount, head, tail = 0, -huge, 0, 0, 0, 0
  if raw then lockedUntil, latestAt, latestCount, olderCount, head, tail = unpack('<ddddI4I4', raw) end
  if raw and not hasHistories and (tail > 0 or #raw >= 40 + 16 * (RECENT_SLOTS - 1)) then return nil end
  return { name, limit, lockedUntil, false, latestAt, latestCount, olderCount, head, tail, raw and sub(raw, 41) or '' }
end

-- Nothing if the history has expired, or was evicted.
local function slotAt(s, slot)
  if slot >= s[TAIL] then return unpack('<dd', s[RECENT], (slot - s[TAIL]) * 16 + 1) end
  if not s.page or slot < s.pageStart or (slot - s.pageStart) * 16 >= #s.page then
    s.page, s.pageStart = call('GETRANGE', s[NAME] .. '%h', slot * 16, slot * 16 + 255), slot
    if s.page == '' then return nil end
  end
  return unpack('<dd', s.page, (slot - s.pageStart) * 16 + 1)
end

local function slotStart(limit, time)
  local origin = limit.origin or 0
  local start = floor((time - origin) / limit.slotMs) * limit.slotMs + origin
  return (limit.buckets or start < time) and start or time
end

local function dropExpired(s)
  local horizon, last = now - s[LIMIT].lengthMs, s[TAIL] + #s[RECENT] / 16
  if s[LATEST_AT] <= horizon then s[HEAD] = last end
  while s[HEAD] < last do
    local at, count = slotAt(s, s[HEAD])
    if not at then
      s[HEAD], s[OLDER_COUNT] = s[TAIL], 0
      for slot = s[TAIL], last - 1 do s[OLDER_COUNT] = s[OLDER_COUNT] + select(2, slotAt(s, slot)) end
    elseif at > horizon then return
    else s[HEAD], s[OLDER_COUNT] = s[HEAD] + 1, s[OLDER_COUNT] - count end
  end
  s[OLDER_COUNT] = 0
end

function window.fits(s, cost, calls)
  local size = s[LIMIT].size
  if s[LATEST_COUNT] + s[OLDER_COUNT] + cost * calls <= size then return calls end
  local room = size + EPSILON - window.used(s)
  return room < 0 and 0 or cost == 0 and calls or floor(room / cost)
end

function window.used(s)
  dropExpired(s)
  return s[LATEST_AT] > now - s[LIMIT].lengthMs and s[LATEST_COUNT] + s[OLDER_COUNT] or 0
end

function window.atMost(s) return s[LATEST_COUNT] + s[OLDER_COUNT] end

function window.take(s, cost)
  local limit = s[LIMIT]
  local start = limit.slotStart or slotStart(limit, now)
  limit.slotStart = start
  if s[LATEST_AT] < start then
    if s[LATEST_AT] <= now - limit.lengthMs then dropExpired(s)
    else
      s[RECENT] = s[RECENT] .. pack('<dd', s[LATEST_AT], s[LATEST_COUNT])
      s[OLDER_COUNT] = s[OLDER_COUNT] + s[LATEST_COUNT]
    end
    s[LATEST_COUNT] = 0
  end
  local at = limit.buckets and start or now
  if at > s[LATEST_AT] then s[LATEST_AT] = at end
  s[LATEST_COUNT] = s[LATEST_COUNT] + cost
end

function window.save(s)
  if #s[RECENT] >= 16 * RECENT_SLOTS then dropExpired(s) end
  local head, tail, recent, lengthMs = s[HEAD], s[TAIL], s[RECENT], s[LIMIT].lengthMs
  if head >= tail and head > 0 then recent, head, tail = sub(recent, (head - tail) * 16 + 1), 0, 0 end
  if #recent >= 16 * RECENT_SLOTS then
    local history = s[NAME] .. '%h'
    if head * 2 >= tail then
      local kept = tail > 0 and call('GETRANGE', history, head * 16, '-1') or ''
      call('SET', history, kept .. recent, 'PX', lifeOf(lengthMs))
      head, tail = 0, tail - head
    else
      call('APPEND', history, recent)
      call('PEXPIRE', history, lifeOf(lengthMs))
    end
    recent, tail = '', tail + #recent / 16
  end
  local value = pack('<ddddI4I4c0', s[LOCKED_UNTIL], s[LATEST_AT], s[LATEST_COUNT], s[OLDER_COUNT], head, tail, recent)
  return value, lengthMs
end
`;

/** What only a refusal, a quote or a refund needs. */
export const WINDOW_REST = `
function window.check(s, cost) return window.fits(s, cost, 1) >= 1 and 0 or REFUSED end

function window.retryAfter(s, cost)
  local limit = s[LIMIT]
  local excess = window.used(s) + cost - limit.size - EPSILON
  if excess <= 0 then return 0 end
  if cost > limit.size then return huge end
  for slot = s[HEAD], s[TAIL] + #s[RECENT] / 16 - 1 do
    local at, count = slotAt(s, slot)
    excess = excess - count
    if excess <= 0 then return at - now + limit.lengthMs end
  end
  return s[LATEST_AT] - now + limit.lengthMs
end

function window.refund(s, cost, _, paidAt)
  local limit = s[LIMIT]
  local wanted, middle = slotStart(limit, paidAt), limit.buckets and limit.slotMs / 2 or 0
  if slotStart(limit, s[LATEST_AT] + middle) == wanted then
    s[LATEST_COUNT] = max(0, s[LATEST_COUNT] - cost)
    return
  end
  dropExpired(s)
  local low, high = s[HEAD], s[TAIL] + #s[RECENT] / 16 - 1
  while low <= high do
    local slot = floor((low + high) / 2)
    local at, count = slotAt(s, slot)
    local start = slotStart(limit, at + middle)
    if start < wanted then low = slot + 1
    elseif start > wanted then high = slot - 1
    else
      local rest, offset = pack('<dd', at, max(0, count - cost)), (slot - s[TAIL]) * 16
      if offset < 0 then call('SETRANGE', s[NAME] .. '%h', slot * 16, rest)
      else s[RECENT] = sub(s[RECENT], 1, offset) .. rest .. sub(s[RECENT], offset + 17) end
      s[OLDER_COUNT], s.page = s[OLDER_COUNT] - min(cost, count), nil
      return
    end
  end
end
`;
