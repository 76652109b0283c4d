import type { Quota } from '../../algorithms/rate/quota.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';

// The largest Integer of a structured field (RFC 9651).
const MAX_INTEGER = 999_999_999_999_999;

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
    const quota = grant.quota?.(attempt.resource.clock.now());
    if (quota && isTighter(quota, tightest)) tightest = quota;
  }
  return tightest;
}

/** The policy's name repeats its numbers, and so gives nothing away. */
export function rateLimitHeaders(quota: Quota, isLegacy: boolean): [name: string, value: string][] {
  const limit = Math.min(Math.floor(quota.limit), MAX_INTEGER);
  const remaining = Math.min(quota.remaining, MAX_INTEGER);
  const resetSec = Math.ceil(quota.resetMs / 1000);
  if (isLegacy) {
    return [
      ['X-RateLimit-Limit', `${limit}`],
      ['X-RateLimit-Remaining', `${remaining}`],
      ['X-RateLimit-Reset', `${resetSec > MAX_INTEGER ? quota.windowSec : resetSec}`],
    ];
  }
  const name = `"${limit}-in-${quota.windowSec}s"`;
  return [
    ['RateLimit-Policy', `${name};q=${limit};w=${quota.windowSec}`],
    ['RateLimit', `${name};r=${remaining}${resetSec > MAX_INTEGER ? '' : `;t=${resetSec}`}`],
  ];
}
