import type { Attempt } from './attempt.js';
import { refuse } from './errors/refusal.js';
import { collectGrants, commitGrants } from './grants.js';
import { Plan } from './plan.js';
import { type Listener, Policy } from './policy.js';
import type { Resource } from './runtime/resource.js';
import { messageOf, quote } from './util/text.js';

/** Runs policies as one admission that reports what it would refuse, and never refuses or delays. */
export class DryRun extends Policy implements Listener {
  readonly kind = 'dry-run';
  private readonly trial: Plan;

  constructor(policies: readonly Policy[], resource: Resource) {
    super({ dryRun: true }, resource);
    this.trial = new Plan(policies);
  }

  join(plan: Plan): void {
    const { arrivalListeners, responseListeners, outcomeListeners } = this.trial;
    plan.arrivalListeners.push(...arrivalListeners);
    plan.startListeners.push(this);
    plan.responseListeners.push(...responseListeners);
    plan.outcomeListeners.push(...outcomeListeners);
  }

  onStart(attempt: Attempt, now: number): void {
    try {
      this.judge(attempt, now);
    } catch (error) {
      const { runtime, name } = attempt.resource;
      runtime.warnOnce(`dry-run ${name}`, `A dry run on ${quote(name)} could not judge a call: ${messageOf(error)}`);
    }
  }

  private judge(attempt: Attempt, now: number): void {
    const { checks, startListeners } = this.trial;
    const held = { grants: undefined };
    const denial = collectGrants(attempt, checks, now, held);
    if (denial === undefined) {
      commitGrants(attempt, held.grants, now);
      for (const listener of startListeners) listener.onStart(attempt, now);
    } else {
      refuse(attempt, denial, checks, now, true);
      for (const check of checks) check.onDryRunRefusal?.(attempt);
    }
  }
}
