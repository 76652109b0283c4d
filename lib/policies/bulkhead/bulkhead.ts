import { AdaptiveLimit } from '../../algorithms/adaptive/adaptive-limit.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type Check, type Listener, Policy, type Verdict } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { DryRunCount } from '../common/active-counts.js';
import type { ValidBulkheadRule } from './schema.js';

/** What both types of bulkhead share: a limit, which is fixed or follows the latency of the calls. */
export abstract class Bulkhead extends Policy<ValidBulkheadRule> implements Check, Listener {
  readonly kind = 'bulkhead';
  readonly adaptive: AdaptiveLimit | undefined = undefined;
  /** The calls that may run at once. */
  workers: number;
  private dryRunCount: DryRunCount | undefined = undefined;

  constructor(rule: ValidBulkheadRule, resource: Resource, previous: Policy | undefined) {
    super(rule, resource);
    if (rule.maxConcurrent === 'adaptive') {
      this.adaptive = (previous instanceof Bulkhead ? previous.adaptive : undefined) ?? new AdaptiveLimit();
      this.workers = this.adaptive.value;
    } else this.workers = rule.maxConcurrent;
  }

  abstract check(attempt: Attempt, now: number): Verdict;

  join(plan: Plan): void {
    plan.checks.push(this);
    if (this.adaptive === undefined) return;
    plan.arrivalListeners.push(this);
    plan.responseListeners.push(this);
  }

  /** Ahead of all checks, because a higher limit starts queued calls, which changes what the checks see. */
  onArrival(_attempt: Attempt, now: number): void {
    if (!this.isFull) return;
    this.adaptive!.full(now);
    this.resize(this.adaptive!.value, now);
  }

  onResponse(attempt: Attempt, now: number): void {
    const adaptive = this.adaptive!;
    const { countedOutcome: outcome, latencyMs } = attempt;
    const active = this.resource.active + (attempt.isReleased ? 1 : 0);
    if (outcome === 'timeout') adaptive.timedOut(latencyMs, active, now);
    else if (outcome === 'success' && attempt.error === undefined) adaptive.answered(latencyMs, active, now);
    else adaptive.failed(latencyMs, active, now);
    if (adaptive.value !== this.workers) this.resize(adaptive.value, now);
  }

  onDryRunRefusal(attempt: Attempt): void {
    (this.dryRunCount ??= new DryRunCount(this)).add('', attempt);
  }

  protected abstract get isFull(): boolean;

  protected get dryRunExcess(): number {
    return this.dryRunCount === undefined ? 0 : this.dryRunCount.excess('');
  }

  protected resize(workers: number, _now: number): void {
    this.workers = workers;
  }
}

/** The bulkheads that are being enforced. */
export function bulkheadsOf(resource: Resource): Bulkhead[] {
  return resource.plan.checks.filter((check) => check instanceof Bulkhead);
}

export function concurrencyLimitOf(resource: Resource): number | undefined {
  const limits = bulkheadsOf(resource).map(({ workers }) => workers);
  return limits.length === 0 ? undefined : Math.min(...limits);
}
