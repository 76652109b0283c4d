import { entriesOf } from '../../cluster/local-rate.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type Check, Denial, Policy, type Verdict } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { ActiveCounts } from '../common/active-counts.js';
import { StartGrant } from '../common/start-grant.js';
import { KeySelector } from './key-selector.js';
import type { ValidParamFlowRule } from './schema.js';

/** A paramFlow rule of the grade 'concurrency'. */
export class KeyConcurrencyPolicy extends Policy<ValidParamFlowRule> implements Check {
  readonly kind = 'paramFlow';
  private readonly selector = new KeySelector(this.rule, this.resource);
  private readonly active: ActiveCounts;

  constructor(rule: ValidParamFlowRule, resource: Resource, previous: Policy | undefined) {
    super(rule, resource);
    this.active = previous instanceof KeyConcurrencyPolicy ? previous.active : new ActiveCounts(resource);
  }

  join(plan: Plan): void {
    this.selector.filter?.update(this);
    plan.checks.push(this);
    plan.rechecks.push(this);
  }

  check(attempt: Attempt): Verdict {
    const { active, selector } = this;
    const keys = Array.from(entriesOf(selector.keysOf(attempt)), ([key]) => key);
    const full = keys.find((key) => active.of(key) + 1 > (selector.limits?.get(key) ?? this.rule.count));
    if (full !== undefined) return new Denial(this, active.of(full), full);
    return new StartGrant(this, () => keys.forEach((key) => active.add(key, attempt)));
  }

  status(): number {
    return 429;
  }
}
