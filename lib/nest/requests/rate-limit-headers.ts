import type { Quota } from '../../algorithms/rate/quota.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import type { HeaderWriter } from '../transports/transport.js';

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
    const quota = grant.quota?.(attempt.startedAt ?? attempt.resource.clock.now());
    if (quota && isTighter(quota, tightest)) tightest = quota;
  }
  return tightest;
}

let latest = { limit: NaN, windowSec: NaN, policy: '', prefix: '' };

/** The policy's name repeats its numbers, and so gives nothing away. */
function textsOf(limit: number, windowSec: number): typeof latest {
  if (latest.limit === limit && latest.windowSec === windowSec) return latest;
  const name = `"${limit}-in-${windowSec}s"`;
  return (latest = { limit, windowSec, policy: `${name};q=${limit};w=${windowSec}`, prefix: `${name};r=` });
}

export function writeRateLimitHeaders(quota: Quota, isLegacy: boolean, write: HeaderWriter | undefined): void {
  if (write === undefined) return;
  const limit = Math.min(Math.floor(quota.limit), MAX_INTEGER);
  const remaining = Math.min(quota.remaining, MAX_INTEGER);
  const resetSec = Math.ceil(quota.resetMs / 1000);
  if (isLegacy) {
    write('X-RateLimit-Limit', `${limit}`);
    write('X-RateLimit-Remaining', `${remaining}`);
    return write('X-RateLimit-Reset', `${resetSec > MAX_INTEGER ? quota.windowSec : resetSec}`);
  }
  const { policy, prefix } = textsOf(limit, quota.windowSec);
  write('RateLimit-Policy', policy);
  write('RateLimit', `${prefix}${remaining}${resetSec > MAX_INTEGER ? '' : `;t=${resetSec}`}`);
}
