import { shortKey } from '../../algorithms/key-table.js';
import { createLimiter } from '../../algorithms/rate/create-limiter.js';
import type { Limiter } from '../../algorithms/rate/limiter.js';
import type { QuotaLimit } from '../../algorithms/rate/quota.js';
import type { Keys } from '../../cluster/local-rate.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { type AllowanceOptions, Allowances } from '../rate/allowances.js';
import { LockOuts } from '../rate/lock-outs.js';
import { RatePolicy } from '../rate/rate-policy.js';
import { KeySelector } from './key-selector.js';
import type { ValidParamFlowRule } from './schema.js';

export function keyLimiterOf(rule: ValidParamFlowRule, count: number, intervalMs = rule.durationInSec * 1000): Limiter {
  // Sentinel rounds a key's limit down. The token bucket is ours, and takes fractional rates.
  const limit = rule.controlBehavior === 'token-bucket' ? count : Math.floor(count);
  return createLimiter({ ...rule, count: limit, intervalMs, isWaitExclusive: !rule.total, isPerKey: !rule.total });
}

export function tableOptionsOf({ maxKeys }: ValidParamFlowRule, resource: Resource): AllowanceOptions {
  return { maxKeys, onLoss: () => resource.warnOfLostKeys('keys', maxKeys) };
}

/** A paramFlow rule of the grade 'qps'. */
export class KeyRatePolicy extends RatePolicy<ValidParamFlowRule> {
  readonly kind = 'paramFlow';
  override readonly isTotal = this.rule.total === true;
  protected readonly selector: KeySelector;
  private readonly limit: QuotaLimit = { limit: this.rule.count, windowSec: this.rule.durationInSec };

  constructor(
    rule: ValidParamFlowRule,
    resource: Resource,
    previous: Policy | undefined,
    counts?: { allowances: Allowances; lockOuts: LockOuts },
  ) {
    const selector = new KeySelector(rule, resource);
    const exceptions = selector.limits?.map((count) => keyLimiterOf(rule, count));
    const options = { ...tableOptionsOf(rule, resource), exceptions };
    super(rule, resource, counts?.allowances ?? new Allowances(keyLimiterOf(rule, rule.count), options), previous);
    this.selector = selector;
    if (rule.blockForSec === undefined && !rule.blockForFrom && !rule.group) return;
    const now = resource.clock.now();
    this.lockOuts = counts?.lockOuts ?? new LockOuts(rule.maxKeys, resource);
    if ((previous as KeyRatePolicy | undefined)?.lockOuts === this.lockOuts) return;
    if (previous instanceof KeyRatePolicy) previous.lockOuts?.forEach((until, key) => this.lockOut(key, until, now));
  }

  override join(plan: Plan): void {
    this.selector.filter?.update(this);
    super.join(plan);
  }

  keysOf(attempt: Attempt): Keys {
    return this.selector.keysOf(attempt);
  }

  keyToReset(key: string): string | undefined {
    return this.isTotal ? undefined : shortKey(this.selector.reader.spell(key));
  }

  override lockMsOf(_key: string): number {
    return (this.rule.blockForSec ?? 0) * 1000;
  }

  override limitOf(key: string): QuotaLimit {
    const limit = this.selector.limits?.get(key);
    return limit === undefined ? this.limit : { limit, windowSec: this.rule.durationInSec };
  }

  status(): number {
    return 429;
  }
}
