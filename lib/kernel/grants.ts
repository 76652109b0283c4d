import type { Attempt } from './attempt.js';
import { type Check, Denial, type Grant } from './policy.js';

/** Asks the checks in order until one denies, and appends their grants to those of `holder`. */
export function collectGrants(
  attempt: Attempt,
  checks: readonly Pick<Check, 'check'>[],
  now: number,
  holder: { grants: Grant | undefined } = attempt,
): Denial | undefined {
  let last: Grant | undefined;
  for (let index = 0; index < checks.length; index++) {
    const verdict = checks[index].check(attempt, now);
    if (verdict === undefined) continue;
    if (verdict instanceof Denial) return verdict;
    if (last === undefined) holder.grants = verdict;
    else last.nextGrant = verdict;
    // A call with a list of keys gets a chain of grants from one check.
    for (last = verdict; last.nextGrant !== undefined; ) last = last.nextGrant;
  }
  return undefined;
}

export function commitGrants(attempt: Attempt, first: Grant | undefined, now: number): void {
  for (let grant = first; grant !== undefined; grant = grant.nextGrant) grant.commit(attempt, now);
}

/** The grant with the longest wait. Undefined if none has to wait. */
export function slowestOf(first: Grant | undefined): Grant | undefined {
  let slowest: Grant | undefined;
  for (let grant = first; grant !== undefined; grant = grant.nextGrant) {
    if (grant.waitMs !== 0 && (slowest === undefined || grant.waitMs > slowest.waitMs)) slowest = grant;
  }
  return slowest;
}
