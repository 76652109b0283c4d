import type { Quota } from '../algorithms/rate/quota.js';
import type { Attempt } from '../kernel/attempt.js';
import { refuse } from '../kernel/errors/refusal.js';
import { collectGrants, commitGrants, slowestOf } from '../kernel/grants.js';
import type { Charge, Gate } from '../kernel/permit.js';
import type { Check, Denial, Grant } from '../kernel/policy.js';
import type { Waiter } from '../kernel/waiting/waiter.js';
import { Adjustment } from './adjustment.js';
import type { Fleet } from './fleet.js';
import type { Keys } from './local-rate.js';
import type { SharedRatePolicy } from './shared-rate-policy.js';
import type { AcquireRequest, Part, Payment, Reading } from './store.js';

export interface PolicyPart extends Part {
  readonly policy: SharedRatePolicy;
}

/** A shared rule's agreement to put a call to the store. */
export class SharedGrant implements Grant {
  nextGrant: Grant | undefined = undefined;
  private reservation: Reservation | undefined = undefined;

  constructor(
    readonly check: SharedRatePolicy,
    private readonly parts: readonly PolicyPart[],
    readonly waitMs: number,
  ) {}

  /** Shared rules commit last, so a call's reservation is its newest charge, and is asked before it takes a worker. */
  commit(attempt: Attempt): void {
    const { check, parts } = this;
    const newest = attempt.charges;
    const isOpen =
      newest instanceof Reservation && newest.isOpen && newest.resource === check.scope && !check.rule.dryRun;
    this.reservation = isOpen ? newest.extend(parts) : new Reservation(attempt, check.fleet, parts);
    if (attempt.call.operation.facesClient && check.kind === 'paramFlow') this.reservation.action = 'quote';
  }

  quota(): Quota | undefined {
    return this.reservation?.quotas?.get(this.check);
  }
}

export function grantedReservationOf({ charges }: Attempt, policy: SharedRatePolicy): Reservation | undefined {
  let inScope: Reservation | undefined;
  for (let charge = charges; charge !== undefined; charge = charge.nextCharge) {
    if (!(charge instanceof Reservation) || charge.resource !== policy.scope || charge.dueAt === Infinity) continue;
    if (charge.parts[0].policy === policy || charge.parts.some((part) => part.policy === policy)) return charge;
    inScope ??= charge;
  }
  return inScope;
}

/** One call's request to the store, for all of a resource's shared rules. In a dry run, nobody waits for it. */
export class Reservation implements AcquireRequest, Charge, Gate {
  nextCharge: Charge | undefined = undefined;
  readonly resource: string;
  readonly count: number;
  readonly refunded = undefined;
  action: AcquireRequest['action'] = 'take';
  /** When the store meant the call to start. */
  dueAt = Infinity;
  /** What is left to the client under each rule. */
  quotas: Map<Check, Quota | undefined> | undefined = undefined;
  private waiter: Waiter | undefined = undefined;
  private askedAt = NaN;
  /** How long it has waited for room in a window. */
  private waitedMs = 0;
  private payment: Payment | undefined = undefined;
  /** What the call costs by now. */
  private owed: number;
  /** Whether the store's answer no longer matters to the call, so that a charge must be taken back. */
  private isCancelled = false;
  private adjustment: Adjustment | undefined = undefined;

  constructor(
    private readonly attempt: Attempt,
    private readonly fleet: Fleet,
    public parts: readonly PolicyPart[],
  ) {
    const { scope: name, resource: { runtime, clock } } = parts[0].policy;
    this.resource = name;
    this.count = this.owed = attempt.count;
    attempt.addCharge(this);
    attempt.caller ??= runtime.events.caller();
    // The local share has admitted a call that cannot wait, and the fleet must count it all the same.
    if (!attempt.call.mayWait) (this.adjustment = new Adjustment(fleet, name, parts)).settle(this.owed);
    else if (attempt.isWaiting) attempt.addGate(this);
    else queueMicrotask(() => this.ask(clock.now()));
  }

  /** Whether further rules can still join it. */
  get isOpen(): boolean {
    return Number.isNaN(this.askedAt) && this.adjustment === undefined;
  }

  extend(parts: readonly PolicyPart[]): this {
    this.parts = [...this.parts, ...parts];
    return this;
  }

  keysOf(policy: SharedRatePolicy): Keys {
    const { parts } = this;
    if (parts.length === 1 && parts[0].policy === policy && parts[0].times === 1) return parts[0].key;
    return new Map(parts.filter((part) => part.policy === policy).map(({ key, times }) => [key, times]));
  }

  opens(waiter: Waiter, now: number): boolean {
    this.waiter = waiter;
    this.ask(now);
    return false;
  }

  cancel(): void {
    this.isCancelled = true;
    this.owe(0);
  }

  settle(change: number): void {
    if (!this.isCancelled) this.owe(this.owed + change);
  }

  granted(at: number, waitMs: number, readings: readonly Reading[] | undefined): void {
    const { attempt, parts, count } = this;
    this.payment = { count, at, waitMs };
    if (this.owed !== count) this.owe(this.owed);
    if (this.isCancelled) return;
    const now = attempt.resource.clock.now();
    for (let index = 0; index < parts.length; index++) {
      const { policy, key, times } = parts[index];
      if (policy.refusals.size > 0) policy.refusals.delete(key);
      policy.local.mirror(attempt, key, times, now);
      const limit = readings && policy.total.limitOf(key);
      if (!limit) continue;
      const { used, remaining, afterMs } = readings[index];
      this.keepQuota(policy, { ...limit, used, remaining, resetMs: afterMs });
    }
    this.dueAt = now + waitMs;
    this.proceed(waitMs, now);
  }

  refused(readings: readonly Reading[]): void {
    if (this.isCancelled) return;
    const now = this.attempt.resource.clock.now();
    if (this.waitsForRoom(readings)) return;
    const denials = this.parts.flatMap((part, index) =>
      readings[index].refuses ? part.policy.learn(part, this.count, readings[index], this.askedAt, now) : [],
    );
    this.refuse(denials[0], now);
  }

  failed(): void {
    if (this.isCancelled) return;
    this.cancel();
    const { attempt } = this;
    const now = attempt.resource.clock.now();
    const checks = this.policies().map((policy) => ({ check: () => policy.checkAlone(attempt, now) }));
    const held: { grants: Grant | undefined } = { grants: undefined };
    try {
      const denial = collectGrants(attempt, checks, now, held);
      if (denial !== undefined) return this.refuse(denial, now);
    } catch (error) {
      // Reading the call's key again runs the user's getters.
      return this.waiter?.aborted(error);
    }
    commitGrants(attempt, held.grants, now);
    for (let grant = held.grants; grant && this.action === 'quote'; grant = grant.nextGrant) {
      this.keepQuota(grant.check, grant.quota?.(now));
    }
    this.proceed(slowestOf(held.grants)?.waitMs ?? 0, now);
  }

  /** The store keeps no line for a window, so a call that may wait asks again when there is room. */
  private waitsForRoom(readings: readonly Reading[]): boolean {
    const waitMs = Math.max(1, ...readings.map(({ refuses, afterMs }) => (refuses ? afterMs : 0)));
    const allows = ({ policy }: PolicyPart, index: number): boolean =>
      !readings[index].refuses || this.waitedMs + waitMs <= (policy.rule.maxWaitMs ?? 0);
    if (this.waiter === undefined || !this.parts.every(allows)) return false;
    this.waitedMs += waitMs;
    this.attempt.addGate(this);
    this.waiter.proceedAfter(waitMs);
    return true;
  }

  private ask(now: number): void {
    const { fleet } = this;
    const { pending } = fleet.counterNames;
    this.askedAt = now;
    if (fleet.isDownFor(this.resource)) return this.failed();
    if (pending === undefined) return fleet.session.ask(this);
    void pending.then(() => {
      this.parts = this.parts.map((part) => ({ ...part, limit: part.policy.limitOf(part.key) }));
      fleet.session.ask(this);
    });
  }

  private proceed(waitMs: number, now: number): void {
    if (waitMs === 0) this.waiter?.proceed(now);
    else this.waiter?.proceedAfter(waitMs);
  }

  private refuse(denial: Denial, now: number): void {
    try {
      if (this.waiter === undefined) refuse(this.attempt, denial, this.policies(), now, true);
      else this.waiter.refuse(denial, now, this.policies());
    } catch (error) {
      this.waiter?.aborted(error);
    }
  }

  private keepQuota(check: Check, quota: Quota | undefined): void {
    (this.quotas ??= new Map()).set(check, quota);
  }

  private policies(): SharedRatePolicy[] {
    return [...new Set(this.parts.map(({ policy }) => policy))];
  }

  private owe(count: number): void {
    this.owed = count;
    if (this.payment) this.adjustment ??= new Adjustment(this.fleet, this.resource, this.parts, this.payment);
    this.adjustment?.settle(count);
  }
}
