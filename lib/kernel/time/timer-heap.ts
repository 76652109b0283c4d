import type { Timer } from './clock.js';

export class HeapTimer implements Timer {
  /** The place in the heap, or -1 once fired or cancelled. */
  index = -1;
  keepsAlive = false;

  constructor(
    private readonly heap: TimerHeap,
    readonly dueAt: number,
    readonly order: number,
    readonly callback: () => void,
  ) {}

  cancel(): void {
    if (this.index >= 0) this.heap.remove(this);
  }

  keepAlive(needed: boolean): void {
    if (this.index < 0 || needed === this.keepsAlive) return;
    this.keepsAlive = needed;
    this.heap.keepingAlive += needed ? 1 : -1;
    this.heap.changed();
  }

  precedes(other: HeapTimer): boolean {
    return this.dueAt < other.dueAt || (this.dueAt === other.dueAt && this.order < other.order);
  }
}

/** Timers by due time, and in the order they were set where that is equal. */
export class TimerHeap {
  keepingAlive = 0;
  private readonly timers: HeapTimer[] = [];
  private added = 0;

  constructor(readonly changed: () => void = () => {}) {}

  get size(): number {
    return this.timers.length;
  }

  get first(): HeapTimer | undefined {
    return this.timers[0];
  }

  add(dueAt: number, callback: () => void, keepAlive: boolean): Timer {
    const timer = new HeapTimer(this, dueAt, this.added++, callback);
    timer.keepsAlive = keepAlive;
    if (keepAlive) this.keepingAlive++;
    this.place(timer, this.timers.push(timer) - 1);
    this.changed();
    return timer;
  }

  remove(timer: HeapTimer): void {
    const last = this.timers.pop()!;
    if (last !== timer) this.place(last, timer.index);
    timer.index = -1;
    if (timer.keepsAlive) this.keepingAlive--;
    this.changed();
  }

  takeDue(now: number): HeapTimer | undefined {
    const timer = this.first;
    if (timer === undefined || timer.dueAt > now) return undefined;
    this.remove(timer);
    return timer;
  }

  private place(timer: HeapTimer, start: number): void {
    const { timers } = this;
    let index = start;
    for (;;) {
      let next = (index - 1) >> 1;
      if (index === 0 || !timer.precedes(timers[next])) {
        next = 2 * index + 1;
        if (next + 1 < timers.length && timers[next + 1].precedes(timers[next])) next++;
        if (next >= timers.length || !timers[next].precedes(timer)) break;
      }
      timers[index] = timers[next];
      timers[index].index = index;
      timers[next] = timer;
      index = next;
    }
    timers[index] = timer;
    timer.index = index;
  }
}
