import { hrtime } from 'node:process';
import type { Clock, Timer } from './clock.js';
import { detached } from './detached.js';
import { TimerHeap } from './timer-heap.js';
import { watchLoop } from './watch-loop.js';

// hrtime, because it is a sixth quicker than performance.now(), and every call reads the clock twice.
function monotonicMs(): number {
  const time = hrtime();
  return time[0] * 1e3 + time[1] * 1e-6;
}

const EPOCH_MS = Date.now() - monotonicMs();
const LONGEST_NODE_DELAY_MS = 2 ** 31 - 1;

/** Real, monotonic time. All of its timers share one Node timer. */
export class SystemClock implements Clock {
  readonly watchLoop = watchLoop;
  private readonly heap = new TimerHeap(() => this.arm());
  private handle: NodeJS.Timeout | undefined;
  private armedFor = Infinity;
  private referenced = false;
  private relaxing = false;
  private firing = false;

  now(): number {
    return EPOCH_MS + monotonicMs();
  }

  wallNow(): number {
    return Date.now();
  }

  setTimer(delayMs: number, callback: () => void, keepAlive: boolean): Timer {
    return this.heap.add(this.now() + delayMs, callback, keepAlive);
  }

  private arm(): void {
    if (this.firing) return;
    const { first, keepingAlive } = this.heap;
    if (first === undefined) return this.disarm();
    if (first.dueAt < this.armedFor) {
      this.disarm();
      const delayMs = Math.min(Math.ceil(first.dueAt - this.now()), LONGEST_NODE_DELAY_MS);
      this.handle = detached(() => setTimeout(() => this.fire(), Math.max(1, delayMs))).unref();
      this.armedFor = first.dueAt;
    }
    if (keepingAlive > 0 && !this.referenced) this.reference(true);
    else if (keepingAlive === 0 && this.referenced && !this.relaxing) this.relaxSoon();
  }

  private disarm(): void {
    clearTimeout(this.handle);
    this.handle = undefined;
    this.armedFor = Infinity;
    this.referenced = false;
  }

  private reference(needed: boolean): void {
    this.referenced = needed;
    if (needed) this.handle?.ref();
    else this.handle?.unref();
  }

  // Once a turn of the event loop, because ref() and unref() on every call would cost more than the call.
  private relaxSoon(): void {
    this.relaxing = true;
    detached(setImmediate, () => {
      this.relaxing = false;
      this.reference(this.heap.keepingAlive > 0);
    });
  }

  private fire(): void {
    this.disarm();
    this.firing = true;
    const now = this.now();
    try {
      for (let timer = this.heap.takeDue(now); timer; timer = this.heap.takeDue(now)) timer.callback();
    } finally {
      this.firing = false;
      this.arm();
    }
  }
}
