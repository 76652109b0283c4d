import type { Attempt } from '../kernel/attempt.js';
import type { Gate, Permit } from '../kernel/permit.js';
import type { Grant } from '../kernel/policy.js';
import type { Timer } from '../kernel/time/clock.js';
import { detached } from '../kernel/time/detached.js';
import type { Waiter } from '../kernel/waiting/waiter.js';
import type { SharedSlotsPolicy, Slot } from './shared-slots-policy.js';
import type { SlotRequest } from './store.js';

/** With the pause between renewals, a dead instance's slots are free within ten seconds. */
const LEASE_LIFE_MS = 7000;
const RENEW_EVERY_MS = 2000;

/** A call's claim on one slot, from its place in line to the end of its body. */
export class Lease implements Grant, Gate, Permit {
  nextGrant: Grant | undefined = undefined;
  nextPermit: Permit | undefined = undefined;
  id = '';
  waiter: Waiter | undefined = undefined;
  timer: Timer | undefined = undefined;
  private semaphore: FleetSemaphore | undefined = undefined;

  constructor(
    readonly check: SharedSlotsPolicy,
    readonly slot: Slot,
    readonly waitMs: number,
  ) {}

  commit(attempt: Attempt): void {
    attempt.addPermit(this, this.check.resource);
    if (attempt.isWaiting) attempt.addGate(this);
    else (this.semaphore = this.check.semaphoreOf(this.slot)).hold(this);
  }

  opens(waiter: Waiter): boolean {
    this.waiter = waiter;
    waiter.attempt.waitsFor = this.check;
    (this.semaphore = this.check.semaphoreOf(this.slot)).take(this);
    return false;
  }

  release(): void {
    this.timer?.cancel();
    this.semaphore?.free(this);
  }
}

let leases = 0;

/** This instance's part of one semaphore of the fleet. Without the store, it works alone on its share of the slots. */
export class FleetSemaphore {
  readonly running = new Map<string, Lease>();
  /** In their order of arrival. */
  private readonly waiting = new Map<string, Lease>();
  private unsent: Pick<SlotRequest, 'take' | 'hold' | 'free'> | undefined = undefined;
  private readonly renewals = detached(() => setInterval(() => this.renew(), RENEW_EVERY_MS)).unref();

  constructor(
    public policy: SharedSlotsPolicy,
    public slot: Slot,
  ) {}

  get hasRoomAlone(): boolean {
    return this.running.size < this.policy.shareOf(this.slot);
  }

  /** For an edit of the rule, which may have made room for calls that wait. */
  handTo(policy: SharedSlotsPolicy, slot: Slot): void {
    this.policy = policy;
    this.slot = slot;
    this.renew();
  }

  take(lease: Lease): void {
    this.waiting.set(this.name(lease), lease);
    if (this.policy.isDown) this.decideAlone([lease.id]);
    else this.outbox().take.push(lease.id);
  }

  hold(lease: Lease): void {
    this.running.set(this.name(lease), lease);
    this.outbox().hold.push(lease.id);
  }

  free({ id }: Lease): void {
    this.waiting.delete(id);
    this.running.delete(id);
    this.outbox().free.push(id);
    if (this.policy.isDown) this.startAlone();
  }

  /** Does nothing for another instance's lease. */
  grant(id: string): void {
    const lease = this.waiting.get(id);
    if (lease === undefined) return;
    this.waiting.delete(id);
    this.running.set(id, lease);
    lease.timer?.cancel();
    lease.waiter!.proceed(this.policy.resource.clock.now());
  }

  /** Also finds the slots of a dead instance, and makes up for a message that was missed. */
  renew(): void {
    Object.assign(this.outbox(), { take: [...this.waiting.keys()], hold: [...this.running.keys()] });
  }

  decideAlone(ids: Iterable<string> = this.waiting.keys()): void {
    const { onStoreError } = this.policy.fleet;
    if (onStoreError === 'local') this.startAlone();
    for (const id of [...ids]) {
      if (onStoreError === 'allow') this.grant(id);
      else this.keepInLine(id, onStoreError === 'local' && this.waiting.size <= this.slot.maxQueued);
    }
  }

  private startAlone(): void {
    for (const id of this.waiting.keys()) {
      if (!this.hasRoomAlone || this.policy.fleet.onStoreError !== 'local') return;
      this.grant(id);
    }
  }

  private keepInLine(id: string, hasRoom: boolean): void {
    const lease = this.waiting.get(id);
    if (lease === undefined) return;
    const { policy, slot } = this;
    const { clock } = policy.resource;
    const refuse = (): void => lease.waiter!.refuse(policy.denialOf(slot), clock.now());
    if (hasRoom) lease.timer ??= clock.setTimer(slot.maxWaitMs, refuse, true);
    else refuse();
  }

  private name(lease: Lease): string {
    return (lease.id = `${this.policy.fleet.id}:${++leases}`);
  }

  /** What happens in one turn of the event loop is sent together. */
  private outbox(): NonNullable<FleetSemaphore['unsent']> {
    if (this.unsent === undefined) detached(setImmediate, () => void this.send());
    return (this.unsent ??= { take: [], hold: [], free: [] });
  }

  private async send(): Promise<void> {
    const { policy, slot, unsent } = this;
    const take = unsent!.take.filter((id) => this.waiting.has(id));
    const hold = unsent!.hold.filter((id) => this.running.has(id));
    this.unsent = undefined;
    if (this.running.size + this.waiting.size === 0) {
      clearInterval(this.renewals);
      policy.forget(this);
    }
    if (policy.isDown) return this.decideAlone(take);
    const { limit, maxQueued } = slot;
    const request = {
      resource: policy.resource.name,
      name: policy.nameOf(slot),
      limit,
      maxQueued,
      lifeMs: LEASE_LIFE_MS,
    };
    const places = await policy.fleet.session.askSlots({ ...request, take, hold, free: unsent!.free }).catch(() => {});
    if (!places) return this.decideAlone(take);
    take.forEach((id, index) => {
      if (places[index] >= 0 && places[index] < limit) this.grant(id);
      else this.keepInLine(id, places[index] >= 0);
    });
  }
}
