import { hash } from 'node:crypto';
import { type Limiter, TIMER_SLACK_MS } from '../algorithms/rate/limiter.js';
import type { Attempt } from '../kernel/attempt.js';
import type { BlockKind } from '../kernel/errors/exceptions.js';
import { Plan } from '../kernel/plan.js';
import { type Check, Denial, Policy, type StartLimit, UNTIL_GATE_OPENS, type Verdict } from '../kernel/policy.js';
import type { Resource } from '../kernel/runtime/resource.js';
import { andThen } from '../kernel/util/promises.js';
import type { Waiter } from '../kernel/waiting/waiter.js';
import type { Family } from './counter-names.js';
import { Debts } from './debts.js';
import type { Fleet, FleetListener } from './fleet.js';
import type { LocalRate } from './local-rate.js';
import { type KnownRefusal, Refusals } from './refusals.js';
import { grantedReservationOf, type PolicyPart, SharedGrant } from './reservation.js';
import { localShareOf, type SharedRule, totalOf } from './share.js';
import type { Message, Reading, SharedLimit } from './store.js';

export type CreateLocal = (rule: SharedRule, previous: Policy | undefined) => LocalRate;

/** What a shared rate counts, which leaves out its `count`. */
export interface Counted {
  /** Its counters are named after this text, so the form of it belongs to the format of the store's keys. */
  readonly identity: string;
  /** The same without the condition. */
  readonly family: string;
  readonly condition: unknown;
  /** The same for conditions that differ only in their order. */
  readonly conditionKey: string;
  readonly overlaps: Family['overlaps'];
}

const NO_PARTS: readonly PolicyPart[] = [];
/** After a call has started later than the store meant it to, starts are held to the rate for this long. */
const HOLD_MS = 60_000;

/** The policy that does a rule's counting in this process. */
export function localOf(policy: Policy): Policy {
  return policy instanceof SharedRatePolicy ? policy.local : policy;
}

/** A rate rule with `clusterMode`. The store decides, and where it cannot, a policy for this instance's share does. */
export class SharedRatePolicy extends Policy<SharedRule> implements Check, StartLimit, FleetListener {
  readonly kind: BlockKind;
  readonly refusals = new Refusals(this.rule.maxKeys);
  /** The name under which the store keeps its counts. */
  readonly scope = this.rule.group ?? this.resource.name;
  local!: LocalRate;
  /** The rule with the fleet's numbers. It tells each key's limiter, and counts the starts on this instance. */
  total!: LocalRate;
  private instances = 0;
  private id = '';
  private namesVersion = 0;
  private readonly debts = new Debts(this.rule.maxKeys);
  private readonly stopListening: (() => void)[];
  private limits = new WeakMap<Limiter, SharedLimit>();
  /** The parts of the latest single key, which a flood asks for again and again. */
  private latest = NO_PARTS;
  private holdsStartsUntil = -Infinity;

  constructor(
    rule: SharedRule,
    resource: Resource,
    readonly fleet: Fleet,
    private readonly counted: Counted,
    private readonly createLocal: CreateLocal,
    previous: Policy | undefined,
  ) {
    super(rule, resource);
    this.divide(previous && localOf(previous));
    this.kind = this.local.kind;
    this.stopListening = [...new Set([this.scope, resource.name])].map((name) => fleet.listen(name, this));
    if (!(previous instanceof SharedRatePolicy)) return;
    const now = resource.clock.now();
    for (const debt of previous.debts.collect(now)) {
      this.debts.add(this.total.isVariable ? debt : { ...debt, limiter: this.total.limiterOf(debt.key) }, now);
    }
  }

  join(plan: Plan): void {
    this.findName();
    plan.checks.push(this);
    plan.startLimits.push(this);
    plan.needsAsync ??= this;
  }

  check(attempt: Attempt, now: number): Verdict {
    const parts = this.partsOf(attempt);
    if (parts.length === 0) return undefined;
    if (this.isDown) return this.checkAlone(attempt, now);
    if (attempt.call.mayWait) return this.recall(parts, attempt, now) ?? new SharedGrant(this, parts, UNTIL_GATE_OPENS);
    const verdict = this.local.check(attempt, now);
    return verdict instanceof Denial ? verdict : Object.assign(new SharedGrant(this, parts, 0), { nextGrant: verdict });
  }

  /** Decides without the store, which is charged once it answers again. */
  checkAlone(attempt: Attempt, now: number): Verdict {
    const policy = attempt.call.mayWait ? this.fleet.onStoreError : 'local';
    if (policy === 'deny') return new Denial(this);
    const verdict = policy === 'local' ? this.local.check(attempt, now) : undefined;
    if (verdict instanceof Denial) return verdict;
    const parts = this.partsOf(attempt);
    return { nextGrant: verdict, waitMs: 0, check: this, commit: () => this.debts.follow(attempt, parts, now) };
  }

  onStoreUp(): void {
    void andThen(this.fleet.counterNames.pending, () => this.payDebts());
  }

  /** It may come back empty. */
  onStoreDown(): void {
    this.refusals.clear();
  }

  onMessage(message: Message): void {
    if (message.type === 'reset') this.reset(message.key);
  }

  override dispose(): void {
    for (const stop of this.stopListening) stop();
  }

  /** Only this instance knows if a queue or a stall has bunched calls up since the store admitted them. */
  letsStart(waiter: Waiter, now: number): boolean {
    const reservation = grantedReservationOf(waiter.attempt, this);
    if (reservation === undefined) return this.local.letsStart(waiter, now);
    this.total.adopt(waiter.attempt, now, reservation.keysOf(this));
    if (now - reservation.dueAt > TIMER_SLACK_MS) this.holdsStartsUntil = now + HOLD_MS;
    return now >= this.holdsStartsUntil || this.total.letsStart(waiter, now);
  }

  adopt(attempt: Attempt, now: number): void {
    if (this.isDown && this.fleet.onStoreError === 'local') this.local.adopt(attempt, now);
  }

  /** Takes in the store's refusal of a key. */
  learn({ key, times, limit }: PolicyPart, count: number, reading: Reading, askedAt: number, now: number): Denial {
    if (reading.lockedMs > 0) this.local.lockOut(key, askedAt + reading.lockedMs, now);
    this.noteUsed(key, reading.used);
    return this.denialOf(key, this.refusals.remember({ key, limit }, count * times, reading, askedAt, now));
  }

  retryAfterMs(attempt: Attempt, now: number): number {
    if (!attempt.call.mayWait || (this.isDown && this.fleet.onStoreError === 'local')) {
      return this.local.retryAfterMs(attempt, now);
    }
    const untils = this.partsOf(attempt).map(({ key, times }) => this.refusals.find(key, attempt.count * times)?.until);
    return untils.reduce<number>((longestMs, until = now) => Math.max(longestMs, until - now), 0);
  }

  status(attempt: Attempt): number {
    return this.local.status!(attempt);
  }

  /** By the key as the tables have it. */
  forgetInStore(key: string): Promise<void> {
    this.total.recall(key);
    return this.fleet.session.forget(this.scope, [{ limit: this.limitOf(key), key }]);
  }

  limitOf(key: string): SharedLimit {
    if (this.namesVersion !== this.fleet.counterNames.version) this.findName();
    const limiter = this.total.limiterOf(key);
    let limit = this.limits.get(limiter);
    if (limit === undefined) {
      const lockMs = this.total.lockMsOf(key);
      limit = { id: this.id, config: limiter.config!(), lockMs, noteUsed: (own, used) => this.noteUsed(own, used) };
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
    const own = key === undefined ? undefined : this.local.keyToReset(key);
    if (key === undefined) this.refusals.clear();
    else if (own === undefined) return;
    else this.refusals.delete(own);
    this.debts.forget(own);
  }

  override sweep(now: number): boolean {
    this.refusals.sweep(now);
    this.total.sweep(now);
    // Calls that were decided alone because of one late reply have had no outage to end.
    if (!this.isDown) this.payDebts();
    return [this.local, this.debts].map((part) => part.sweep(now)).every(Boolean);
  }

  private get isDown(): boolean {
    return this.fleet.isDownFor(this.scope);
  }

  private findName(): void {
    const { counted, fleet, resource } = this;
    const rates = resource.policies.filter((policy) => policy instanceof SharedRatePolicy);
    const family = rates.filter((policy) => policy.counted.family === counted.family);
    // It has been replaced, and serves only the calls that it had admitted.
    if (!family.includes(this)) return;
    // Of a group's rules on one resource, each is for other calls, and all charge the same counter.
    if (this.rule.group !== undefined) family.splice(0, Infinity, this);
    const rules = family.map((policy) => {
      const { identity, condition, conditionKey } = policy.counted;
      // Two rules may count the same thing, and must not both charge one counter.
      const placeAmong = (field: keyof Counted): number =>
        family.filter((other) => other.counted[field] === policy.counted[field]).indexOf(policy);
      const id = hash('sha256', `${identity} ${placeAmong('identity')}`).slice(0, 10);
      return { key: hash('sha256', `${conditionKey} ${placeAmong('conditionKey')}`).slice(0, 20), condition, id };
    });
    const name = hash('sha256', counted.family).slice(0, 20);
    this.id = fleet.counterNames.idsOf({ name, rules, overlaps: counted.overlaps })[family.indexOf(this)];
    this.namesVersion = fleet.counterNames.version;
    this.refresh();
  }

  /** In an outage, the instances then share out what was left, and not the whole limit. */
  private noteUsed(key: string, used: number): void {
    if (this.rule.controlBehavior === 'leaky-bucket') return;
    this.local.raiseUsed(key, Math.floor(used / this.instances), this.resource.clock.now());
  }

  private payDebts(): void {
    const [{ clock }, resource] = [this.resource, this.scope];
    for (const debt of this.debts.collect(clock.now())) {
      const { key, count, limiter } = debt;
      // If a late answer follows its failure, the retry has to find nothing owing.
      let isOwed = false;
      const failed = (): void => {
        isOwed = true;
        this.debts.add(debt, clock.now());
      };
      const granted = (): void => void (isOwed && this.debts.forget(key));
      const parts = [{ key, times: 1, limit: { ...this.limitOf(key), config: limiter.config!() } }];
      this.fleet.session.ask({
        resource,
        parts,
        action: 'charge',
        count,
        refunded: undefined,
        granted,
        failed,
        refused() {},
      });
    }
  }

  private partsOf(attempt: Attempt): readonly PolicyPart[] {
    if (this.instances !== this.fleet.instances) this.divide(this.local);
    const keys = this.local.keysOf(attempt);
    if (keys === undefined) return NO_PARTS;
    if (this.total.isVariable) this.total.keysOf(attempt);
    if (typeof keys !== 'string') return Array.from(keys, ([key, times]) => this.partOf(key, times));
    const [latest] = this.latest;
    const mayDiffer = this.total.isVariable || this.namesVersion !== this.fleet.counterNames.version;
    if (mayDiffer || latest?.key !== keys) this.latest = [this.partOf(keys, 1)];
    return this.latest;
  }

  private partOf(key: string, times: number): PolicyPart {
    return { policy: this, limit: this.limitOf(key), key, times };
  }

  private recall(parts: readonly PolicyPart[], { count }: Attempt, now: number): Denial | undefined {
    // A call that may wait is the store's to judge.
    for (const { key, times, limit } of this.rule.maxWaitMs ? [] : parts) {
      const known = this.refusals.find(key, count * times);
      if (known?.limit === limit && known.trustedUntil > now) return this.denialOf(key, known);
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
    this.limits = new WeakMap();
    this.latest = NO_PARTS;
  }
}
