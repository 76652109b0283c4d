import { hash } from 'node:crypto';
import type { Attempt } from '../kernel/attempt.js';
import type { BlockKind } from '../kernel/errors/exceptions.js';
import type { Plan } from '../kernel/plan.js';
import { type BaseRule, type Check, Denial, Policy, UNTIL_GATE_OPENS, type Verdict } from '../kernel/policy.js';
import type { Resource } from '../kernel/runtime/resource.js';
import type { Fleet, FleetListener } from './fleet.js';
import { FleetSemaphore, Lease } from './semaphore.js';
import type { Message } from './store.js';

/** One of the semaphores that a call needs a slot of. */
export interface Slot {
  /** Undefined for the rule's total. */
  readonly key: string | undefined;
  readonly limit: number;
  readonly maxQueued: number;
  readonly maxWaitMs: number;
}

/** What a kind of rule says about its slots. */
export interface SlotRule {
  readonly kind: BlockKind;
  /** What it counts, which leaves out its limit. */
  readonly identity: string;
  /** In the order in which to take their slots. Undefined stands for the rule's total. */
  keysOf(attempt: Attempt): (string | undefined)[];
  slotOf(key: string | undefined): Slot;
  status?(attempt: Attempt): number;
  /** To be called whenever the policies beside this one may have changed. */
  update?(policy: Policy): void;
}

/** A limit on calls at once, with `clusterMode`. Each running call holds a lease in the store. */
export class SharedSlotsPolicy extends Policy implements Check, FleetListener {
  readonly kind: BlockKind;
  private semaphores = new Map<string | undefined, FleetSemaphore>();
  private id = '';
  private isDisposed = false;
  private readonly stopListening: () => void;

  constructor(
    rule: BaseRule,
    resource: Resource,
    readonly fleet: Fleet,
    private readonly slots: SlotRule,
    previous: Policy | undefined,
  ) {
    super(rule, resource);
    this.kind = slots.kind;
    this.stopListening = fleet.listen(resource.name, this);
    if (!(previous instanceof SharedSlotsPolicy) || previous.slots.identity !== slots.identity) return;
    [this.semaphores, previous.semaphores] = [previous.semaphores, this.semaphores];
    for (const semaphore of this.semaphores.values()) semaphore.handTo(this, slots.slotOf(semaphore.slot.key));
  }

  get isDown(): boolean {
    return this.fleet.isDownFor(this.resource.name);
  }

  join(plan: Plan): void {
    const { identity } = this.slots;
    const twins = this.resource.policies.filter(
      (it) => it instanceof SharedSlotsPolicy && it.slots.identity === identity,
    );
    this.id = hash('sha256', `${identity} ${twins.indexOf(this)}`).slice(0, 10);
    this.slots.update?.(this);
    plan.checks.push(this);
    plan.needsAsync ??= this;
  }

  check(attempt: Attempt): Verdict {
    const asksStore = attempt.call.mayWait && !this.resource.runtime.isDryRun(this.rule);
    let first: Lease | undefined;
    // Gates are passed from the last to the first.
    for (const key of this.slots.keysOf(attempt)) {
      const slot = this.slots.slotOf(key);
      const hasRoomAlone = this.semaphores.get(slot.key)?.hasRoomAlone ?? true;
      if (slot.limit === 0 || !(asksStore || hasRoomAlone)) return this.denialOf(slot);
      first = Object.assign(new Lease(this, slot, asksStore ? UNTIL_GATE_OPENS : 0), { nextGrant: first });
    }
    return first;
  }

  status(attempt: Attempt): number {
    return this.slots.status?.(attempt) ?? 503;
  }

  denialOf({ key, limit }: Slot): Denial {
    return new Denial(this, limit, key);
  }

  nameOf({ key }: Slot): string {
    return key === undefined ? this.id : `${this.id}:${key}`;
  }

  shareOf({ limit }: Slot): number {
    return Math.max(1, Math.floor(limit / this.fleet.instances));
  }

  semaphoreOf(slot: Slot): FleetSemaphore {
    if (!this.semaphores.has(slot.key)) this.semaphores.set(slot.key, new FleetSemaphore(this, slot));
    return this.semaphores.get(slot.key)!;
  }

  forget({ slot }: FleetSemaphore): void {
    this.semaphores.delete(slot.key);
    if (this.isDisposed) this.dispose();
  }

  onMessage(message: Message): void {
    if (message.type !== 'slots') return;
    for (const id of message.leases.filter((lease) => String(lease).startsWith(this.fleet.id))) {
      for (const semaphore of this.semaphores.values()) semaphore.grant(id);
    }
  }

  onStoreUp(): void {
    for (const semaphore of this.semaphores.values()) semaphore.renew();
  }

  onStoreDown(): void {
    for (const semaphore of this.semaphores.values()) semaphore.decideAlone();
  }

  override sweep(): boolean {
    return this.semaphores.size === 0;
  }

  /** The calls that are in line stay there. */
  override dispose(): void {
    this.isDisposed = true;
    if (this.semaphores.size === 0) this.stopListening();
  }
}
