import type { Attempt } from '../attempt.js';
import type { Check, Denial } from '../policy.js';
import type { Resource } from '../runtime/resource.js';
import type { BlockException, Refusal } from './exceptions.js';

/** Hears of each refusal, for far less than an event costs. */
export interface RefusalListener {
  onRefusal(resource: Resource, denial: Denial, dryRun: boolean): void;
}

/** Carries out a denial: counts it, announces it and makes the error. `checks` is the list that it came from. */
export function refuse(
  attempt: Attempt,
  denial: Denial,
  checks: readonly Check[],
  now: number,
  dryRun = false,
): BlockException {
  const { check, observed } = denial;
  const resource = attempt.call.resourceOf(check);
  const { errors, events, refusalListener } = resource.runtime;
  const isWaitedOut = !dryRun && attempt.call.waitsOut(denial);
  if (!isWaitedOut) denial.effect?.(now);
  if (!dryRun) attempt.denial = denial;
  const error = errors.block(check.kind, {
    resource: resource.name,
    rule: check.rule as Refusal['rule'],
    observed,
    retryAfterMs: retryAfterMs(attempt, check, checks, now),
    status: check.status?.(attempt) ?? 503,
  });
  if (isWaitedOut) return error;
  resource.stats.refused(check, dryRun, now);
  refusalListener?.onRefusal(resource, denial, dryRun);
  if (events.listeners > 0) events.emit({ type: 'blocked', resource: resource.name, error, dryRun }, attempt.caller);
  return error;
}

/** The checks after the one that refused were never asked, and one of them may hold out for longer. */
function retryAfterMs(attempt: Attempt, refuser: Check, checks: readonly Check[], now: number): number | undefined {
  let longestMs = refuser.retryAfterMs?.(attempt, now) ?? 0;
  if (longestMs <= 0) return undefined;
  for (let index = checks.indexOf(refuser) + 1; index < checks.length; index++) {
    longestMs = Math.max(longestMs, checks[index].retryAfterMs?.(attempt, now) ?? 0);
  }
  // A longer wait means never, and a header could not spell it.
  return longestMs > Number.MAX_SAFE_INTEGER ? undefined : Math.ceil(longestMs);
}
