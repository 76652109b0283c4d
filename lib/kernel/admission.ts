import type { Attempt } from './attempt.js';
import { refuse } from './errors/refusal.js';
import { collectGrants, commitGrants, slowestOf } from './grants.js';
import { Waiter } from './waiting/waiter.js';

/**
 * Asks every check, and spends only if all agree.
 * @returns True if the attempt has started, false if it never will (it then holds the error), or its place in line.
 */
export function admit(attempt: Attempt): boolean | Waiter {
  const { checks, arrivalListeners } = attempt.plan;
  const now = attempt.resource.clock.now();
  try {
    attempt.context.signal?.throwIfAborted();
    for (let index = 0; index < arrivalListeners.length; index++) arrivalListeners[index].onArrival(attempt, now);
    const denial = collectGrants(attempt, checks, now);
    if (denial !== undefined) return attempt.reject('refused', refuse(attempt, denial, checks, now));
  } catch (error) {
    // Reading a key runs the user's code.
    return attempt.reject('cancelled', error);
  }
  const slowest = slowestOf(attempt.grants);
  if (slowest !== undefined) attempt.waitsFor = slowest.check;
  commitGrants(attempt, attempt.grants, now);
  if (slowest !== undefined) return new Waiter(attempt, slowest, now);
  attempt.start(now);
  return true;
}
