import { type Limiter, PASS, REFUSED } from '../../algorithms/rate/limiter.js';
import type { QuotaLimit } from '../../algorithms/rate/quota.js';
import type { Keys, LocalRate } from '../../cluster/local-rate.js';
import { localOf } from '../../cluster/shared-rate-policy.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { BlockKind } from '../../kernel/errors/exceptions.js';
import type { Plan } from '../../kernel/plan.js';
import { type BaseRule, type Check, Denial, type Grant, Policy, type Verdict } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import type { Waiter } from '../../kernel/waiting/waiter.js';
import type { Allowances } from './allowances.js';
import type { LockOuts } from './lock-outs.js';
import { RateCharge } from './rate-charge.js';

/** A rate that counts in this process: in total, or for each key. A subclass says which keys a call has. */
export abstract class RatePolicy<Rule extends BaseRule = BaseRule> extends Policy<Rule> implements LocalRate {
  abstract override readonly kind: BlockKind;
  readonly isVariable: boolean = false;
  answersAs: Check = this;
  /** False if the starts that count are not those of the calls that it applies to. */
  recordsStarts = true;
  /** True for a window over another resource's calls, which takes nothing from those that it applies to. */
  onlyReads = false;
  lockOuts: LockOuts | undefined = undefined;

  constructor(
    rule: Rule,
    resource: Resource,
    readonly allowances: Allowances,
    previous?: Policy,
  ) {
    super(rule, resource);
    const earlier = previous instanceof RatePolicy ? previous.allowances : allowances;
    if (earlier !== allowances) allowances.inherit(earlier, resource.clock.now());
  }

  /** Whether all of its calls have the key ''. */
  readonly isTotal: boolean = true;

  abstract keysOf(attempt: Attempt): Keys;
  abstract keyToReset(key: string): string | undefined;

  join(plan: Plan): void {
    plan.checks.push(this);
    if (!this.onlyReads) plan.startLimits.push(this);
    if (this.allowances.limiter.maxWaitMs > 0) plan.needsAsync = this;
  }

  check(attempt: Attempt, now: number): Verdict {
    const keys = this.keysOf(attempt);
    if (typeof keys === 'string') return this.checkKey(keys, 1, attempt, now);
    return keys && this.checkList(keys, attempt, now);
  }

  retryAfterMs(attempt: Attempt, now: number): number {
    const keys = this.keysOf(attempt);
    if (typeof keys === 'string') return this.retryKeyAfterMs(keys, 1, attempt, now);
    return Math.max(0, ...Array.from(keys ?? [], ([key, times]) => this.retryKeyAfterMs(key, times, attempt, now)));
  }

  letsStart(waiter: Waiter, now: number): boolean {
    for (let charge = waiter.attempt.charges; charge !== undefined; charge = charge.nextCharge) {
      if (charge instanceof RateCharge && charge.policy === this && !charge.mayStart(waiter, now)) return false;
    }
    return true;
  }

  adopt(attempt: Attempt, now: number, keys = this.keysOf(attempt)): void {
    if (typeof keys === 'string') return this.adoptKey(attempt, keys, 1, chargeOn, now);
    const earlier = new Map(chargesOf(attempt).map((charge) => [charge.state, charge]));
    for (const [key, times] of keys ?? []) this.adoptKey(attempt, key, times, (_, state) => earlier.get(state), now);
  }

  mirror(attempt: Attempt, key: string, times: number, now: number): void {
    this.lockOuts?.delete(key);
    const verdict = this.checkKey(key, times, attempt, now);
    if (verdict instanceof RateCharge && verdict.waitMs === 0) verdict.commit(attempt, now);
  }

  raiseUsed(key: string, used: number, now: number): void {
    const [limiter, state] = [this.limiterOf(key), this.obtainState(key, key, now)];
    const missing = used - limiter.used(state, now);
    if (missing > 0) limiter.take(state, missing, now);
  }

  limiterOf(key: string): Limiter {
    return this.allowances.limiterOf(key);
  }

  limitOf(_key: string): QuotaLimit | undefined {
    return undefined;
  }

  lockMsOf(_key: string): number {
    return 0;
  }

  recall(_key: string): boolean {
    return true;
  }

  lockOut(key: string, until: number, now: number): void {
    this.lockOuts?.add(key, until, now);
  }

  denialOf(key: string, state: unknown, now: number, effect?: Denial['effect']): Denial {
    const limit = this.limitOf(key);
    return new Denial(this.answersAs, this.limiterOf(key).used(state, now), limit && key, effect, limit);
  }

  override borrow(other: Policy, now: number): void {
    const { allowances, lockOuts } = localOf(other) as RatePolicy;
    this.allowances.borrow(allowances, now);
    lockOuts?.forEach((until, key) => this.lockOuts?.has(key) || this.lockOut(key, until, now));
  }

  override reset(key: string | undefined): void {
    const own = key === undefined ? undefined : this.keyToReset(key);
    if (key === undefined || own !== undefined) this.forget(own);
  }

  /** By the key as the tables have it, which for a long one is its hash. */
  forget(tableKey: string | undefined): void {
    this.allowances.forget(tableKey);
    if (tableKey === undefined) this.lockOuts?.clear();
    else this.lockOuts?.delete(tableKey);
  }

  override sweep(now: number): boolean {
    const isUnlocked = this.lockOuts?.sweep(now) ?? true;
    return this.allowances.sweep(now) && isUnlocked;
  }

  protected createState(key: string, _origin: string, now: number): unknown {
    return this.limiterOf(key).create(now);
  }

  protected obtainState(key: string, origin: string, now: number): unknown {
    const found = this.allowances.find(key);
    if (found !== undefined) return found;
    this.allowances.put(key, this.createState(key, origin, now), now);
    return this.allowances.find(key);
  }

  private adoptKey(attempt: Attempt, key: string, times: number, findCharge: typeof chargeOn, now: number): void {
    const state = this.obtainState(key, attempt.context.origin, now);
    const [limiter, earlier] = [this.limiterOf(key), findCharge(attempt, state)];
    if (earlier === undefined) new RateCharge(this, key, limiter, state, times, attempt, 0).hold(now);
    else Object.assign(earlier, { policy: this, limiter });
  }

  private checkKey(key: string, times: number, attempt: Attempt, now: number): Denial | RateCharge {
    const limiter = this.allowances.limiterOf(key);
    const found = this.allowances.find(key);
    const state = found ?? this.createState(key, attempt.context.origin, now);
    const waitMs = limiter.check(state, attempt.count * times, now);
    const denial =
      waitMs === PASS && this.lockOuts === undefined ? undefined : this.judge(key, state, waitMs, attempt, now);
    return denial ?? new RateCharge(this, key, limiter, state, times, attempt, waitMs, found === undefined);
  }

  private judge(key: string, state: unknown, waitMs: number, { call }: Attempt, now: number): Denial | undefined {
    // Calls during a lock-out do not lengthen it.
    const isLockedOut = this.lockOuts !== undefined && this.lockOuts.leftMs(key, now) > 0;
    if (isLockedOut || (waitMs > 0 && !call.mayWait)) return this.denialOf(key, state, now);
    return waitMs === REFUSED ? this.denialOf(key, state, now, this.effectOfRefusal(key)) : undefined;
  }

  private checkList(keys: Map<string, number>, attempt: Attempt, now: number): Verdict {
    let first: Grant | undefined;
    for (const [key, times] of keys) {
      const verdict = this.checkKey(key, times, attempt, now);
      if (verdict instanceof Denial) return verdict;
      verdict.nextGrant = first;
      first = verdict;
    }
    return first;
  }

  private retryKeyAfterMs(key: string, times: number, { context, count, call }: Attempt, now: number): number {
    const state = this.allowances.find(key) ?? this.createState(key, context.origin, now);
    const waitMs = this.limiterOf(key).retryAfterMs(state, count * times, now, call.mayWait);
    return Math.max(waitMs, this.lockOuts?.leftMs(key, now) ?? 0);
  }

  private effectOfRefusal(key: string): Denial['effect'] {
    const { allowances } = this;
    const lockMs = this.lockMsOf(key);
    if (lockMs > 0) return (now) => this.lockOut(key, now + lockMs, now);
    // A key that keeps coming back goes last among those that have used as much.
    const state = allowances.table && allowances.table.size * 2 > allowances.table.maxKeys && allowances.find(key);
    return state ? (now) => allowances.put(key, state, now) : undefined;
  }
}

function chargeOn({ charges }: Attempt, state: unknown): RateCharge | undefined {
  for (let charge = charges; charge !== undefined; charge = charge.nextCharge) {
    if (charge instanceof RateCharge && charge.state === state) return charge;
  }
  return undefined;
}

function chargesOf(attempt: Attempt): RateCharge[] {
  const charges: RateCharge[] = [];
  for (let charge = attempt.charges; charge !== undefined; charge = charge.nextCharge) {
    if (charge instanceof RateCharge) charges.push(charge);
  }
  return charges;
}
