import type { Clock, Timer } from '../kernel/time/clock.js';
import { TimerHeap } from '../kernel/time/timer-heap.js';

/** A clock that moves only when told to. Pass it as the `clock` option. */
export class ManualClock implements Clock {
  private readonly heap = new TimerHeap();

  /** @param nowMs The time to start at. Default 0. */
  constructor(private nowMs = 0) {}

  /** The timers that have neither fired nor been cancelled. */
  get pendingTimers(): number {
    return this.heap.size;
  }

  now(): number {
    return this.nowMs;
  }

  /** Calls `callback` once `advance` has moved the time on by `delayMs`. */
  setTimer(delayMs: number, callback: () => void, keepAlive = false): Timer {
    return this.heap.add(this.nowMs + Math.max(0, delayMs), callback, keepAlive);
  }

  /** Moves time on, and fires the timers that fall due in order, each at its own time. */
  advance(ms: number): void {
    if (!Number.isFinite(ms) || ms < 0) throw new RangeError(`Cannot advance by ${ms} ms: time only moves forward.`);
    const until = this.nowMs + ms;
    for (let timer = this.heap.takeDue(until); timer; timer = this.heap.takeDue(until)) {
      this.nowMs = Math.max(this.nowMs, timer.dueAt);
      timer.callback();
    }
    this.nowMs = Math.max(this.nowMs, until);
  }
}
