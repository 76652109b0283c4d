import { hash } from 'node:crypto';
import { type Limiter, TIMER_SLACK_MS } from '../algorithms/rate/limiter.js';
import type { Attempt } from '../kernel/attempt.js';
import type { BlockKind } from '../kernel/errors/exceptions.js';
import { Plan } from '../kernel/plan.js';
import { type Check, Denial, Policy, type StartLimit, UNTIL_GATE_OPENS, type Verdict } from '../kernel/policy.js';
import type { Resource } from '../kernel/runtime/resource.js';
import type { Waiter } from '../kernel/waiting/waiter.js';
import type { Fleet } from './fleet.js';
import type { LocalRate } from './local-rate.js';
import { type KnownRefusal, Refusals } from './refusals.js';
import { grantedReservationOf, type PolicyPart, SharedGrant } from './reservation.js';
import { localShareOf, type SharedRule, totalOf } from './share.js';
import type { Counter, Reading, SharedLimit } from './store.js';

export type CreateLocal = (rule: SharedRule, previous: Policy | undefined) => LocalRate;

const NO_PARTS: readonly PolicyPart[] = [];
/** After a call has started later than the store meant it to, starts are held to the rate for this long. */
const HOLD_MS = 60_000;

/** The policy that does a rule's counting in this process. */
export function localOf(policy: Policy): Policy {
  return policy instanceof SharedRatePolicy ? policy.local : policy;
}

/** A rate rule with `clusterMode`. The store decides, and where it cannot, a policy for this instance's share does. */
export class SharedRatePolicy extends Policy<SharedRule> implements Check, StartLimit {
  readonly kind: BlockKind;
  readonly refusals = new Refusals(this.rule.maxKeys);
  local!: LocalRate;
  /** The rule with the fleet's numbers. It tells each key's limiter, and counts the starts on this instance. */
  total!: LocalRate;
  private instances = 0;
  private id = '';
  private readonly limits = new Map<Limiter, SharedLimit>();
  /** The parts of the latest single key, which a flood asks for again and again. */
  private latest = NO_PARTS;
  private holdsStartsUntil = -Infinity;

  constructor(
    rule: SharedRule,
    resource: Resource,
    readonly fleet: Fleet,
    /** What the rule counts, which leaves out its `count`. */
    private readonly identity: string,
    private readonly createLocal: CreateLocal,
    previous: Policy | undefined,
  ) {
    super(rule, resource);
    this.divide(previous && localOf(previous));
    this.kind = this.local.kind;
  }

  join(plan: Plan): void {
    // Two rules may count the same thing, and must not both charge one counter.
    const twins = this.resource.policies.filter(
      (it) => it instanceof SharedRatePolicy && it.identity === this.identity,
    );
    this.id = hash('sha256', `${this.identity} ${twins.indexOf(this)}`).slice(0, 10);
    this.refresh();
    plan.checks.push(this);
    plan.startLimits.push(this);
    plan.needsAsync ??= this;
  }

  check(attempt: Attempt, now: number): Verdict {
    const parts = this.partsOf(attempt);
    if (parts.length === 0) return undefined;
    if (this.fleet.isDown) return this.checkAlone(attempt, now);
    if (attempt.call.mayWait) return this.recall(parts, attempt, now) ?? new SharedGrant(this, parts, UNTIL_GATE_OPENS);
    const verdict = this.checkAlone(attempt, now);
    return verdict instanceof Denial ? verdict : Object.assign(new SharedGrant(this, parts, 0), { nextGrant: verdict });
  }

  /** Decides without the store. */
  checkAlone(attempt: Attempt, now: number): Verdict {
    const policy = attempt.call.mayWait ? this.fleet.onStoreError : 'local';
    if (policy === 'local') return this.local.check(attempt, now);
    return policy === 'deny' ? new Denial(this) : undefined;
  }

  /** Only this instance knows if a queue or a stall has bunched calls up since the store admitted them. */
  letsStart(waiter: Waiter, now: number): boolean {
    const reservation = grantedReservationOf(waiter.attempt, this.resource);
    if (reservation === undefined) return this.local.letsStart(waiter, now);
    this.total.adopt(waiter.attempt, now, reservation.keysOf(this));
    if (now - reservation.dueAt > TIMER_SLACK_MS) this.holdsStartsUntil = now + HOLD_MS;
    return now >= this.holdsStartsUntil || this.total.letsStart(waiter, now);
  }

  adopt(attempt: Attempt, now: number): void {
    if (this.fleet.isDown && this.fleet.onStoreError === 'local') this.local.adopt(attempt, now);
  }

  /** Takes in the store's refusal of a key. */
  learn({ key, times }: PolicyPart, count: number, reading: Reading, askedAt: number, now: number): Denial {
    if (reading.lockedMs > 0) this.local.lockOut(key, askedAt + reading.lockedMs, now);
    return this.denialOf(key, this.refusals.remember(key, count * times, reading, askedAt, now));
  }

  retryAfterMs(attempt: Attempt, now: number): number {
    if (!attempt.call.mayWait || (this.fleet.isDown && this.fleet.onStoreError === 'local')) {
      return this.local.retryAfterMs(attempt, now);
    }
    const untils = this.partsOf(attempt).map(({ key, times }) => this.refusals.find(key, attempt.count * times)?.until);
    return untils.reduce<number>((longestMs, until = now) => Math.max(longestMs, until - now), 0);
  }

  status(attempt: Attempt): number {
    return this.local.status!(attempt);
  }

  /** What a reset of `key` forgets. */
  countersOf(key: string): Counter[] {
    const own = this.local.keyToReset(key);
    return own === undefined ? [] : [{ limit: this.limitOf(own), key: own }];
  }

  limitOf(key: string): SharedLimit {
    const limiter = this.total.limiterOf(key);
    let limit = this.limits.get(limiter);
    if (limit === undefined) {
      limit = { id: this.id, config: limiter.config!(), lockMs: (this.rule.blockForSec ?? 0) * 1000 };
      this.limits.set(limiter, limit);
    }
    return limit;
  }

  override borrow(other: Policy, now: number): void {
    this.local.borrow(other, now);
  }

  override reset(key: string | undefined): void {
    this.local.reset(key);
    this.total.reset(key);
    if (key === undefined) this.refusals.clear();
    else for (const counter of this.countersOf(key)) this.refusals.delete(counter.key);
  }

  override sweep(now: number): boolean {
    this.refusals.sweep(now);
    this.total.sweep(now);
    return this.local.sweep(now);
  }

  private partsOf(attempt: Attempt): readonly PolicyPart[] {
    if (this.instances !== this.fleet.instances) this.divide(this.local);
    const keys = this.local.keysOf(attempt);
    if (keys === undefined) return NO_PARTS;
    if (typeof keys !== 'string') return Array.from(keys, ([key, times]) => this.partOf(key, times));
    if (this.latest[0]?.key !== keys) this.latest = [this.partOf(keys, 1)];
    return this.latest;
  }

  private partOf(key: string, times: number): PolicyPart {
    return { policy: this, limit: this.limitOf(key), key, times };
  }

  private recall(parts: readonly PolicyPart[], { count }: Attempt, now: number): Denial | undefined {
    for (const { key, times } of parts) {
      const known = this.refusals.find(key, count * times);
      if (known !== undefined && known.trustedUntil > now) return this.denialOf(key, known);
    }
    return undefined;
  }

  private denialOf(key: string, { used }: KnownRefusal): Denial {
    const limit = this.total.limitOf(key);
    return new Denial(this, used, limit && key, undefined, limit);
  }

  /** Works out the fleet's total and this instance's share, for as many instances as there are now. */
  private divide(previous: Policy | undefined): void {
    const instances = (this.instances = this.fleet.instances);
    this.local = this.createLocal(localShareOf(this.rule, instances), previous);
    this.total = this.createLocal(totalOf(this.rule, instances), undefined);
    this.local.answersAs = this.total.answersAs = this;
    this.refresh();
    this.refusals.clear();
  }

  private refresh(): void {
    // Joining a plan is how a policy learns of the rules beside it.
    new Plan([this.local]);
    this.limits.clear();
    this.latest = NO_PARTS;
  }
}
