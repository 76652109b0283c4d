import { BackgroundLag } from './background-lag.js';
import { OverloadDetector } from './detector.js';
import { Pacer, type Priority } from './pacer.js';

/**
 * Decides which calls an event loop has room for. It admits all until there is a flood, and then paces them.
 *
 * Calls queue in two places. Those on open connections wait for the loop to come round, so a turn's length is their
 * delay. New connections wait in the kernel, as the loop accepts one a turn; that queue is known to be empty only when
 * a turn accepts none, so the time since then bounds their delay.
 */
export class Shedder {
  private detector = new OverloadDetector();
  private pacer: Pacer | undefined = undefined;
  private lastTurnMs = 0;
  private backlogMs = 0;
  private readonly backgroundLag = new BackgroundLag();

  /** @param longestIdleMs A timer wakes the loop this often, so any more time in a turn was lost to something. */
  constructor(
    private readonly longestIdleMs: number,
    private turnedAt: number,
  ) {}

  get isShedding(): boolean {
    return this.pacer !== undefined;
  }

  /** How long calls are waiting, in the longer of the two queues. */
  delayMs(now: number): number {
    return Math.max(this.turnMs(now), this.backlogMs);
  }

  arrived(now: number): void {
    if (this.pacer !== undefined || !this.detector.arrived(this.queueMs(now), now)) return;
    const turnMs = now - this.turnedAt;
    this.pacer = new Pacer(this.detector.callsPerMs(turnMs), turnMs, this.backgroundLag, now);
  }

  admits(priority: Priority, now: number): boolean {
    return this.pacer === undefined || this.pacer.admits(priority, this.queueMs(now), this.backlogMs, now);
  }

  refuse(): void {
    this.pacer?.refuse();
  }

  take(priority: Priority): void {
    this.pacer?.take(priority);
  }

  finished(latencyMs: number, now: number): void {
    if (this.pacer === undefined) this.detector.finished(now);
    else this.pacer.finished(latencyMs);
  }

  turned(waitedMs: number, hasAccepted: boolean, now: number): void {
    const idleMs = Math.min(waitedMs, this.longestIdleMs);
    const busyMs = Math.max(0, now - this.turnedAt - idleMs);
    this.turnedAt = now;
    this.lastTurnMs = busyMs;
    this.backgroundLag.turned(busyMs, busyMs + idleMs);
    const queueMs = Math.max(0, busyMs - this.backgroundLag.ms);
    this.backlogMs = hasAccepted ? queueMs + (idleMs > 0 ? 0 : this.backlogMs) : 0;
    if (this.pacer === undefined) return this.detector.turned(busyMs, idleMs, Math.max(queueMs, this.backlogMs), now);
    this.pacer.turned(busyMs, idleMs, this.backlogMs, now);
    if (this.pacer.isOver) this.reset();
  }

  reset(): void {
    this.pacer = undefined;
    this.backgroundLag.giveUp();
    this.detector = new OverloadDetector();
  }

  private queueMs(now: number): number {
    return Math.max(0, this.turnMs(now) - this.backgroundLag.ms);
  }

  private turnMs(now: number): number {
    return Math.max(this.lastTurnMs, now - this.turnedAt - this.longestIdleMs);
  }
}
