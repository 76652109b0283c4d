import type { BackgroundLag } from './background-lag.js';

/** Which requests an adaptive `system` rule sheds first. */
export type Priority = 'low' | 'normal' | 'critical';

/** The queue that keeps the loop fed: 40 ms, or two calls if they are heavy. */
const TARGET = { calls: 2, ms: 40 };
const GAIN = 0.2;
/** A slower call may do its work long after it was let in, so the rate is corrected that much more gently. */
const PROMPT_MS = 250;
const MAX_CAUTION = 8;
const MEMORY_MS = 1000;
const SEED_MS = 200;
/** The shares of capacity that remain while connections wait, and once refusing them has proved not to help. */
const FLUSH = { share: 0.1, giveUpMs: 1500, shareThen: 0.5 };
const CRITICAL_SHARE = 0.6;
const BURSTS = { low: { calls: 2, ms: 20 }, normal: { calls: 3, ms: 80 }, critical: { calls: 20, ms: 500 } };
const SPARE_TO_END_MS = 150;

/**
 * Admits calls at the rate that the loop can serve, from the start of an overload to its end.
 *
 *     capacity = calls served / time the loop was busy
 *     rate     = capacity * (1 + GAIN * (1 - queue / target))
 *
 * It limits a rate, and not the calls in flight, because a call that never waits is never in flight beside another, and
 * one that waits for a minute costs nothing meanwhile. Refusals are part of the busy time, so they are paid for.
 */
export class Pacer {
  private calls = 0;
  private busyMs = 0;
  private capacityBeforeLag = 0;
  private share = 0;
  private caution = 1;
  /** Two leaky buckets, in calls. Every call fills the first, which a lower priority finds full sooner. */
  private level: number;
  private criticalLevel = 0;
  /** In the turn under way. */
  private refused = 0;
  private admitted = 0;
  private served = 0;
  /** The time that the loop would have had left over, had it served every call that came. */
  private spareMs = 0;
  private lastTurnMs = 0;

  /** @param turnMs How much of the turn under way has passed. */
  constructor(
    callsPerMs: number,
    turnMs: number,
    private readonly backgroundLag: BackgroundLag,
    private drainedAt: number,
  ) {
    this.seed(callsPerMs);
    this.served = callsPerMs * turnMs;
    // What is queued already is more than enough to go on with.
    this.level = this.depth('normal');
  }

  /** Whether fewer calls have been coming than would be let in. Those of the last turn may not have been read yet. */
  get isOver(): boolean {
    return this.spareMs - this.lastTurnMs > SPARE_TO_END_MS;
  }

  /** In calls a millisecond. */
  private get capacity(): number {
    return this.calls / this.busyMs;
  }

  private get targetMs(): number {
    return Math.max(TARGET.ms, TARGET.calls / this.capacity);
  }

  /**
   * @param queueMs How long a call waits for the loop to come round, beyond the loop's own lag.
   * @param backlogMs For how long connections have been waiting to be accepted.
   */
  admits(priority: Priority, queueMs: number, backlogMs: number, now: number): boolean {
    this.drain(queueMs, backlogMs, now);
    const isTooLate = priority === 'low' && Math.max(queueMs, backlogMs) > this.targetMs;
    const isShut = this.backgroundLag.isSearching || isTooLate;
    const level = priority === 'critical' ? this.criticalLevel : isShut ? Infinity : this.level;
    return level + 1 <= this.depth(priority);
  }

  refuse(): void {
    this.refused++;
  }

  take(priority: Priority): void {
    this.admitted++;
    this.level = Math.min(this.level + 1, 2 * this.depth('normal'));
    if (priority === 'critical') this.criticalLevel++;
  }

  finished(latencyMs: number): void {
    const caution = Math.min(MAX_CAUTION, Math.max(1, latencyMs / PROMPT_MS));
    this.caution += (caution - this.caution) / Math.max(4, this.calls / 4);
    this.served++;
  }

  turned(busyMs: number, idleMs: number, backlogMs: number, now: number): void {
    const { backgroundLag, targetMs, capacity } = this;
    const elapsedMs = busyMs + idleMs;
    const queueMs = Math.max(0, busyMs - backgroundLag.ms);
    const isFlushing = backlogMs > 2 * targetMs;
    this.drain(queueMs, backlogMs, now);
    const offeredMs = (this.admitted + this.refused) / (capacity * Math.max(1, this.share));
    this.spareMs = Math.max(0, this.spareMs + (isFlushing ? -busyMs : elapsedMs - offeredMs));
    this.lastTurnMs = busyMs;
    // Working off a backlog of refusals says nothing about the load to come.
    if (queueMs > targetMs || !isFlushing) this.learn(queueMs * (1 + backgroundLag.ms / targetMs), elapsedMs);
    if (!backgroundLag.isSuspected) this.capacityBeforeLag = capacity;
    const callsMs = Math.max(this.admitted, this.served) / this.capacityBeforeLag;
    if (backgroundLag.search(busyMs, elapsedMs, callsMs, targetMs)) this.seed(this.capacityBeforeLag);
    this.refused = this.admitted = this.served = 0;
  }

  private seed(callsPerMs: number): void {
    this.calls = callsPerMs * SEED_MS;
    this.busyMs = SEED_MS;
  }

  private learn(busyMs: number, elapsedMs: number): void {
    const kept = MEMORY_MS / (MEMORY_MS + elapsedMs);
    this.calls = Math.max(1, this.calls * kept + this.served);
    this.busyMs = Math.max(1, this.busyMs * kept + busyMs);
  }

  private drain(queueMs: number, backlogMs: number, now: number): void {
    const { targetMs } = this;
    this.share = Math.max(0, 1 + (GAIN / this.caution) * (1 - queueMs / targetMs));
    // Nobody can tell how many connections wait, and refusing them is the only way to reach the last.
    if (backlogMs > 2 * targetMs) {
      this.share = Math.min(this.share, backlogMs > FLUSH.giveUpMs + 2 * targetMs ? FLUSH.shareThen : FLUSH.share);
    }
    const calls = (now - this.drainedAt) * this.capacity;
    this.drainedAt = now;
    this.level = Math.max(0, this.level - calls * this.share);
    this.criticalLevel = Math.max(0, this.criticalLevel - calls * Math.max(this.share, CRITICAL_SHARE));
  }

  private depth(priority: Priority): number {
    const { calls, ms } = BURSTS[priority];
    return Math.max(calls, ms * this.capacity) + 2 * this.backgroundLag.ms * this.capacity;
  }
}
