import { shortKey } from '../../algorithms/key-table.js';
import { createLimiter } from '../../algorithms/rate/create-limiter.js';
import type { Keys } from '../../cluster/local-rate.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import type { Listener, Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { limitedTo } from '../common/call-filter.js';
import { Allowances } from '../rate/allowances.js';
import { RatePolicy } from '../rate/rate-policy.js';
import { countsWholeEntrance, type ValidFlowRule } from './schema.js';
import { filterOf, flowStatus, scopeOf } from './scope.js';

const LONGEST_SEEDED_MS = 1000;

/** Whether the counts of the rule's scope are those that it would have made itself. */
function isSeeded({ statIntervalMs, when, strategy }: ValidFlowRule): boolean {
  return statIntervalMs <= LONGEST_SEEDED_MS && (when === undefined || strategy === 'relate');
}

/** With Sentinel's buckets, a changed rule knows only what its scope has counted. */
function restartsAsInSentinel(rule: ValidFlowRule): boolean {
  return rule.sampleCount !== undefined && rule.controlBehavior !== 'token-bucket' && isSeeded(rule);
}

function allowancesOf(rule: ValidFlowRule, resource: Resource): Allowances {
  const isPerKey = rule.limitApp === 'other' && rule.strategy === 'direct';
  const limiter = createLimiter({ ...rule, intervalMs: rule.statIntervalMs, isPerKey });
  if (!isPerKey) return new Allowances(limiter);
  const { maxKeys } = rule;
  return new Allowances(limiter, { maxKeys, onLoss: () => resource.warnOfLostKeys('origins', maxKeys) });
}

/** A flow rule of the grade 'qps'. */
export class FlowRatePolicy extends RatePolicy<ValidFlowRule> implements Listener {
  readonly kind = 'flow';
  private readonly filter = filterOf(this.rule);
  private readonly isPerOrigin = this.allowances.options.maxKeys !== undefined;
  override readonly isTotal = !this.isPerOrigin;
  private readonly isRelated = this.rule.strategy === 'relate' && this.rule.refResource !== this.resource.name;
  /** The resource whose calls it counts, if those are not just the calls that it applies to. */
  private readonly counted: Resource | undefined = undefined;

  constructor(rule: ValidFlowRule, resource: Resource, previous: Policy | undefined) {
    super(rule, resource, allowancesOf(rule, resource), restartsAsInSentinel(rule) ? undefined : previous);
    if (this.isRelated) this.counted = resource.runtime.resources.retain(rule.refResource!);
    else if (rule.strategy === 'relate' || countsWholeEntrance(rule)) this.counted = resource;
    this.counted?.addListener(this);
    this.recordsStarts = this.counted === undefined;
    this.onlyReads = this.isRelated && this.allowances.limiter.maxWaitMs === 0;
    if (!this.isPerOrigin) this.obtainState('', rule.limitApp, resource.clock.now());
  }

  override join(plan: Plan): void {
    this.filter?.update(this);
    // While an origin has a rule of its own, this one misses its calls. The origin's scope does not.
    if (this.isPerOrigin && isSeeded(this.rule))
      this.filter!.named!.forEach((name) => name && this.forget(shortKey(name)));
    super.join(plan);
  }

  keysOf(attempt: Attempt): Keys {
    if (this.filter === undefined) return '';
    if (!this.filter.accepts(attempt)) return undefined;
    return this.isPerOrigin ? shortKey(attempt.context.origin) : '';
  }

  keyToReset(origin: string): string | undefined {
    if (this.isPerOrigin) return shortKey(origin);
    return origin === limitedTo(this.rule) ? '' : undefined;
  }

  status(attempt: Attempt): number {
    return flowStatus(this.rule, attempt);
  }

  onStart({ context, count }: Attempt, now: number): void {
    if (this.rule.strategy === 'chain' && context.entrance !== this.rule.refResource) return;
    this.allowances.limiter.record(this.allowances.find(''), count, now);
  }

  override forget(key: string | undefined): void {
    super.forget(key);
    const now = this.resource.clock.now();
    if (!this.isPerOrigin) this.allowances.put('', this.allowances.limiter.create(now), now);
  }

  override dispose(): void {
    this.counted?.removeListener(this);
    if (this.isRelated) this.resource.runtime.resources.release(this.counted!);
  }

  /** A new state knows of the calls of the last second, so that loading a rule grants no fresh allowance. */
  protected override createState(_key: string, origin: string, now: number): unknown {
    const { limiter } = this.allowances;
    const state = limiter.create(now);
    if (isSeeded(this.rule)) scopeOf(this, origin)?.hits.some((at, count) => limiter.record(state, count, at));
    return state;
  }
}
