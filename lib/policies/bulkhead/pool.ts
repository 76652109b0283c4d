import { PASS, REFUSED } from '../../algorithms/rate/limiter.js';
import { type Check, type Denial, type Listener, UNTIL_GATE_OPENS } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { LinkedList } from '../../kernel/util/linked-list.js';
import type { Waiter } from '../../kernel/waiting/waiter.js';
import { Lane, type Ticket } from './lane.js';

/** The bounds of a pool, and the rule that answers for its refusals. */
export interface PoolLimits extends Check {
  readonly workers: number;
  readonly workersPerKey: number;
  readonly maxQueued: number;
  readonly maxWaitMs: number;
  denial(): Denial;
}

function hasEnforcedBulkhead({ runtime, policies }: Resource): boolean {
  return runtime.mode === 'enforce' && policies.some((it) => it.kind === 'bulkhead' && !it.rule.dryRun);
}

/** Workers and the calls that wait for them. Keys take turns. It outlives a change of its rule. */
export class Pool implements Listener {
  queued = 0;
  private occupied = 0;
  private readonly unkeyed = new Lane(undefined);
  private readonly lanes = new Map<string, Lane>();
  /** The lanes whose first call could start if a worker were free. */
  private readonly ready = new LinkedList<Lane>();
  private isDraining = false;
  private isListening = false;

  constructor(
    private readonly resource: Resource,
    public limits: PoolLimits,
  ) {}

  /** A call that was admitted under other rules, or under none, takes a worker too, though it has no ticket. */
  get active(): number {
    return Math.max(this.occupied, this.resource.active);
  }

  hasWorkerFor(key: string | undefined): boolean {
    if (this.active >= this.limits.workers || this.ready.size > 0) return false;
    return key === undefined || (this.lanes.get(key)?.active ?? 0) < this.limits.workersPerKey;
  }

  /** One key cannot fill the queue: it may use at most half of the places that the other keys leave. */
  hasPlaceFor(key: string | undefined): boolean {
    const lane = key === undefined ? this.unkeyed : this.lanes.get(key);
    const own = this.limits.workersPerKey === Infinity ? 0 : (lane?.waiting.size ?? 0);
    return own < this.limits.maxQueued - this.queued;
  }

  /** The wait in a dry run, where nobody waits: the calls beyond the workers stand for the queue. */
  dryRunWait(key: string | undefined, excess: number): number {
    const { workers, workersPerKey, maxQueued } = this.limits;
    const beyondWorkers = this.active - excess - workers;
    const beyondShare = key === undefined ? -1 : (this.lanes.get(key)?.active ?? 0) - workersPerKey;
    if (beyondWorkers < 0 && beyondShare < 0) return PASS;
    const own = Math.max(0, beyondShare);
    return own < maxQueued - Math.max(own, beyondWorkers) ? UNTIL_GATE_OPENS : REFUSED;
  }

  occupy(ticket: Ticket): void {
    (ticket.lane ??= this.laneOf(ticket.key)).active++;
    this.occupied++;
  }

  enter(ticket: Ticket, waiter: Waiter, now: number): boolean {
    if (this.hasWorkerFor(ticket.key)) {
      this.occupy(ticket);
      return true;
    }
    if (this.hasPlaceFor(ticket.key)) this.enqueue(ticket, waiter, now);
    else waiter.refuse(this.limits.denial(), now);
    return false;
  }

  leave(ticket: Ticket, now: number): void {
    const { lane } = ticket;
    if (lane === undefined) return;
    if (ticket.isLinked) this.dequeue(lane, ticket);
    else {
      lane.active--;
      this.occupied--;
    }
    this.update(lane);
    this.drain(now);
  }

  onRelease(_attempt: unknown, now: number): void {
    this.drain(now);
  }

  /** To be called when the limits have changed. */
  revise(now: number): void {
    for (const lane of [this.unkeyed, ...this.lanes.values()]) {
      this.update(lane);
      this.expire(lane);
    }
    this.drain(now);
  }

  /** A loop and not recursion: each call that is refused at its turn frees its worker for the next. */
  drain(now: number): void {
    if (this.isDraining) return;
    this.isDraining = true;
    for (let lane = this.ready.first; lane && this.active < this.limits.workers; lane = this.ready.first) {
      this.serve(lane, now);
    }
    this.isDraining = false;
    this.listenIfNeeded();
  }

  /** Gives the lane's first call a worker, and sends the lane to the back. */
  private serve(lane: Lane, now: number): void {
    const ticket = lane.waiting.first!;
    this.dequeue(lane, ticket);
    this.occupy(ticket);
    if (lane.isLinked) this.ready.remove(lane);
    this.update(lane);
    ticket.waiter!.proceed(now);
  }

  /** Calls without a ticket do not tell the pool when they end, so it listens while anybody waits for them. */
  private listenIfNeeded(): void {
    const { resource } = this;
    const isNeeded = this.queued > 0 && resource.active > this.occupied;
    if (isNeeded === this.isListening) return;
    this.isListening = isNeeded;
    if (isNeeded) resource.addListener(this);
    else resource.removeListener(this);
  }

  private laneOf(key: string | undefined): Lane {
    if (key === undefined) return this.unkeyed;
    let lane = this.lanes.get(key);
    if (lane === undefined) this.lanes.set(key, (lane = new Lane(key)));
    return lane;
  }

  private enqueue(ticket: Ticket, waiter: Waiter, now: number): void {
    const lane = (ticket.lane = this.laneOf(ticket.key));
    ticket.waiter = waiter;
    ticket.queuedAt = now;
    waiter.attempt.waitsFor = this.limits;
    lane.waiting.push(ticket);
    this.queued++;
    this.update(lane);
    if (lane.timer === undefined) this.expireIn(lane, this.limits.maxWaitMs);
    // Only a drain stops listening: a call that has just ended may have yet to say so.
    if (!this.isListening) this.listenIfNeeded();
  }

  private dequeue(lane: Lane, ticket: Ticket): void {
    lane.waiting.remove(ticket);
    this.queued--;
    if (lane.waiting.size > 0) return;
    lane.timer?.cancel();
    lane.timer = undefined;
  }

  private update(lane: Lane): void {
    const { key, active, waiting } = lane;
    const isReady = waiting.size > 0 && (key === undefined || active < this.limits.workersPerKey);
    if (isReady && !lane.isLinked) this.ready.push(lane);
    else if (!isReady && lane.isLinked) this.ready.remove(lane);
    if (key !== undefined && active + waiting.size === 0 && this.lanes.get(key) === lane) this.lanes.delete(key);
  }

  private expire(lane: Lane): void {
    const now = this.resource.clock.now();
    const leftMs = (ticket: Ticket): number => ticket.queuedAt + this.limits.maxWaitMs - now;
    const { waiting } = lane;
    // Rules that are off or on trial refuse nobody.
    while (waiting.first && !hasEnforcedBulkhead(this.resource)) this.serve(lane, now);
    // A refusal takes the ticket out of the lane.
    while (waiting.first && leftMs(waiting.first) <= 0) waiting.first.waiter!.refuse(this.limits.denial(), now);
    if (waiting.first) this.expireIn(lane, leftMs(waiting.first));
  }

  private expireIn(lane: Lane, delayMs: number): void {
    lane.timer?.cancel();
    lane.timer = this.resource.clock.setTimer(delayMs, () => this.expire(lane), true);
  }
}
