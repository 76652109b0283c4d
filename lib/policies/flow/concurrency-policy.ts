import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type Check, Denial, Policy, type Verdict } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { ActiveCounts, DryRunCount } from '../common/active-counts.js';
import { StartGrant } from '../common/start-grant.js';
import type { ValidFlowRule } from './schema.js';
import { filterOf, flowStatus, scopeOf } from './scope.js';

/** A flow rule of the grade 'concurrency'. */
export class FlowConcurrencyPolicy extends Policy<ValidFlowRule> implements Check {
  readonly kind = 'flow';
  private readonly filter = filterOf(this.rule);
  /** A rule with `when` counts only its own calls, which no scope does for it. */
  private readonly own: ActiveCounts | undefined;
  private dryRunCount: DryRunCount | undefined = undefined;

  constructor(rule: ValidFlowRule, resource: Resource, previous: Policy | undefined) {
    super(rule, resource);
    if (rule.when === undefined || rule.strategy === 'relate') return;
    this.own = (previous instanceof FlowConcurrencyPolicy && previous.own) || new ActiveCounts(resource);
  }

  join(plan: Plan): void {
    this.filter?.update(this);
    plan.checks.push(this);
    plan.rechecks.push(this);
  }

  check(attempt: Attempt): Verdict {
    if (this.filter?.accepts(attempt) === false) return undefined;
    const { own } = this;
    const key = this.keyOf(attempt);
    const active = own?.of(key) ?? this.activeInScope(attempt.context.origin, key);
    if (active + attempt.count > this.rule.count) return new Denial(this, active);
    return own && new StartGrant(this, () => own.add(key, attempt));
  }

  status(attempt: Attempt): number {
    return flowStatus(this.rule, attempt);
  }

  onDryRunRefusal(attempt: Attempt): void {
    if (this.own !== undefined || this.rule.strategy === 'relate') return;
    (this.dryRunCount ??= new DryRunCount(this)).add(this.keyOf(attempt), attempt);
  }

  private activeInScope(origin: string, key: string): number {
    return (scopeOf(this, origin)?.active ?? 0) - (this.dryRunCount?.excess(key) ?? 0);
  }

  /** The same for all calls that are counted together. */
  private keyOf({ context }: Attempt): string {
    if (this.rule.strategy === 'chain' && this.own === undefined) return context.entrance;
    return this.rule.limitApp === 'default' ? '' : context.origin;
  }
}
