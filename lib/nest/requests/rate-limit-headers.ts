import type { Quota } from '../../algorithms/rate/quota.js';
import type { HeaderWriter } from '../transports/transport.js';

// The largest Integer of a structured field (RFC 9651).
const MAX_INTEGER = 999_999_999_999_999;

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
  // The field takes whole seconds, and the longer window promises less.
  const windowSec = Math.ceil(quota.windowSec);
  if (isLegacy) {
    write('X-RateLimit-Limit', `${limit}`);
    write('X-RateLimit-Remaining', `${remaining}`);
    return write('X-RateLimit-Reset', `${resetSec > MAX_INTEGER ? windowSec : resetSec}`);
  }
  const { policy, prefix } = textsOf(limit, windowSec);
  write('RateLimit-Policy', policy);
  write('RateLimit', `${prefix}${remaining}${resetSec > MAX_INTEGER ? '' : `;t=${resetSec}`}`);
}
