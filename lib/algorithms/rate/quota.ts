import { EPSILON, type Limiter } from './limiter.js';
import { TokenBucket } from './token-bucket.js';
import { Window } from './window.js';

export interface QuotaLimit {
  limit: number;
  windowSec: number;
}

/** A client's allowance, as it may be told. */
export interface Quota extends QuotaLimit {
  remaining: number;
  /** Until `remaining` grows. Infinity if that is unknown. */
  resetMs: number;
}

export function quotaOf(limiter: Limiter, state: unknown, { limit, windowSec }: QuotaLimit, now: number): Quota {
  const size = limiter instanceof Window ? limiter.limit : limiter instanceof TokenBucket ? limiter.capacity : NaN;
  if (Number.isNaN(size)) {
    // The other algorithms promise nothing beyond the next call.
    const resetMs = limiter.retryAfterMs(state, 1, now, true);
    return { limit, windowSec, remaining: resetMs > 0 ? 0 : 1, resetMs };
  }
  const remaining = Math.max(0, Math.floor(size - limiter.used(state, now) + EPSILON));
  return { limit, windowSec, remaining, resetMs: limiter.retryAfterMs(state, remaining + 1, now, false) };
}
