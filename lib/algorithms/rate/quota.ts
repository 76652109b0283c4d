import { EPSILON, type Limiter } from './limiter.js';

export interface QuotaLimit {
  limit: number;
  windowSec: number;
  /** When a calendar's period ends, on the wall clock. */
  endsAt?: number;
}

/** A client's allowance, as it may be told. */
export interface Quota extends QuotaLimit {
  used?: number;
  remaining: number;
  /** Until `remaining` grows. Infinity if that is unknown. */
  resetMs: number;
}

export function quotaOf(limiter: Limiter, state: unknown, quotaLimit: QuotaLimit, now: number): Quota {
  const { limit, windowSec, endsAt } = quotaLimit;
  const [{ size }, used] = [limiter, limiter.used(state, now)];
  if (Number.isNaN(size)) {
    // The other algorithms promise nothing beyond the next call.
    const resetMs = limiter.retryAfterMs(state, 1, now, true);
    return { limit, windowSec, endsAt, used, remaining: resetMs > 0 ? 0 : 1, resetMs };
  }
  const remaining = Math.max(0, Math.floor(size - used + EPSILON));
  return { limit, windowSec, endsAt, used, remaining, resetMs: limiter.retryAfterMs(state, remaining + 1, now, false) };
}
