import type { Quota } from '../algorithms/rate/quota.js';
import type { Attempt } from './attempt.js';
import type { BlockException } from './errors/exceptions.js';

function isTighter(quota: Quota, than: Quota | undefined): boolean {
  if (than === undefined || quota.remaining < than.remaining) return true;
  return quota.remaining === than.remaining && quota.resetMs > than.resetMs;
}

/** The client's allowance that is nearest to its end. To be called right after the attempt's checks or its wait. */
export function tightestQuota(attempt: Attempt, soFar: Quota | undefined): Quota | undefined {
  const limit = attempt.denial?.limit;
  if (limit) return { remaining: 0, resetMs: (attempt.error as BlockException).retryAfterMs ?? Infinity, ...limit };
  let tightest = soFar;
  for (let grant = attempt.grants; grant !== undefined; grant = grant.nextGrant) {
    const quota = grant.quota?.(attempt.startedAt ?? attempt.resource.clock.now());
    if (quota && isTighter(quota, tightest)) tightest = quota;
  }
  return tightest;
}
