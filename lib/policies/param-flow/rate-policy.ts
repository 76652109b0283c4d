import { shortKey } from '../../algorithms/key-table.js';
import { createLimiter } from '../../algorithms/rate/create-limiter.js';
import type { Limiter } from '../../algorithms/rate/limiter.js';
import type { QuotaLimit } from '../../algorithms/rate/quota.js';
import type { Keys } from '../../cluster/local-rate.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { Allowances } from '../rate/allowances.js';
import { LockOuts } from '../rate/lock-outs.js';
import { RatePolicy } from '../rate/rate-policy.js';
import { KeySelector } from './key-selector.js';
import type { ValidParamFlowRule } from './schema.js';

function allowancesOf(rule: ValidParamFlowRule, { limits }: KeySelector, resource: Resource): Allowances {
  const { maxKeys, controlBehavior, durationInSec } = rule;
  const limiterFor = (count: number): Limiter => {
    // Sentinel rounds a key's limit down. The token bucket is ours, and takes fractional rates.
    const limit = controlBehavior === 'token-bucket' ? count : Math.floor(count);
    return createLimiter({
      ...rule,
      count: limit,
      intervalMs: durationInSec * 1000,
      isWaitExclusive: true,
      isPerKey: true,
    });
  };
  const exceptions = limits && new Map(Array.from(limits, ([key, count]) => [key, limiterFor(count)]));
  const onLoss = (): void => resource.warnOfLostKeys('keys', maxKeys);
  return new Allowances(limiterFor(rule.count), { maxKeys, exceptions, onLoss });
}

/** A paramFlow rule of the grade 'qps'. */
export class KeyRatePolicy extends RatePolicy<ValidParamFlowRule> {
  readonly kind = 'paramFlow';
  private readonly selector: KeySelector;
  private readonly limit: QuotaLimit = { limit: this.rule.count, windowSec: this.rule.durationInSec };

  constructor(rule: ValidParamFlowRule, resource: Resource, previous: Policy | undefined) {
    const selector = new KeySelector(rule, resource);
    super(rule, resource, allowancesOf(rule, selector, resource), previous);
    this.selector = selector;
    if (rule.blockForSec === undefined) return;
    const now = resource.clock.now();
    this.lockOuts = new LockOuts(rule.blockForSec * 1000, rule.maxKeys, resource);
    if (previous instanceof KeyRatePolicy) previous.lockOuts?.forEach((until, key) => this.lockOut(key, until, now));
  }

  override join(plan: Plan): void {
    this.selector.filter?.update(this);
    super.join(plan);
  }

  keysOf(attempt: Attempt): Keys {
    return this.selector.keysOf(attempt);
  }

  keyToReset(key: string): string {
    return shortKey(this.selector.reader.spell(key));
  }

  override limitOf(key: string): QuotaLimit {
    const limit = this.selector.limits?.get(key);
    return limit === undefined ? this.limit : { limit, windowSec: this.rule.durationInSec };
  }

  status(): number {
    return 429;
  }
}
