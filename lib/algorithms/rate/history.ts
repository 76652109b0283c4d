/** Gets one slot of a window. Returning true ends the visit. */
export type SlotVisitor = (at: number, count: number) => boolean | void;

/** The slots of a window before its latest one, oldest first. */
export interface History {
  readonly isEmpty: boolean;
  add(at: number, count: number): void;
  /** Drops the slots up to `horizon`, and returns their sum. */
  dropThrough(horizon: number): number;
  /** Takes up to `count` from the slot that holds the time `at`, and returns how much that was. */
  take(count: number, at: number): number;
  some(visit: SlotVisitor): boolean;
}

/** Keeps each slot's own time. */
export class SlotList implements History {
  /** Pairs of time and count in one array, since each further object is a cache miss. */
  private readonly pairs: number[];

  constructor(at: number, count: number) {
    this.pairs = [at, count];
  }

  get size(): number {
    return this.pairs.length / 2;
  }

  get isEmpty(): boolean {
    return this.pairs.length === 0;
  }

  add(at: number, count: number): void {
    this.pairs.push(at, count);
  }

  dropThrough(horizon: number): number {
    const { pairs } = this;
    let [end, dropped] = [0, 0];
    for (; end < pairs.length && pairs[end] <= horizon; end += 2) dropped += pairs[end + 1];
    if (end > 0) pairs.splice(0, end);
    return dropped;
  }

  take(count: number, at: number): number {
    const { pairs } = this;
    let index = pairs.length;
    while (index > 0 && pairs[index - 2] >= at) index -= 2;
    const taken = Math.min(count, pairs[index + 1] ?? 0);
    if (taken > 0) pairs[index + 1] -= taken;
    return taken;
  }

  some(visit: SlotVisitor): boolean {
    const { pairs } = this;
    for (let index = 0; index < pairs.length; index += 2) if (visit(pairs[index], pairs[index + 1])) return true;
    return false;
  }
}

export const RING_SLOTS = 50;
/** A window overlaps one more slot than it is long, and rounding may add another. */
const RING_SIZE = RING_SLOTS + 2;

/** Has a fixed size, because it keeps no times: a hit counts from the end of its slot. */
export class SlotRing implements History {
  private readonly counts = new Array<number>(RING_SIZE).fill(0);
  /** Slot n ends at the time n * slotMs. */
  private first = Infinity;
  private last = -Infinity;

  constructor(private readonly slotMs: number) {}

  get isEmpty(): boolean {
    return this.first > this.last;
  }

  add(at: number, count: number): void {
    const slot = Math.ceil(at / this.slotMs);
    if (this.isEmpty) this.first = slot;
    this.last = slot;
    this.counts[slot % RING_SIZE] += count;
  }

  dropThrough(horizon: number): number {
    let dropped = 0;
    for (; !this.isEmpty && this.first * this.slotMs <= horizon; this.first++) {
      dropped += this.counts[this.first % RING_SIZE];
      this.counts[this.first % RING_SIZE] = 0;
    }
    return dropped;
  }

  take(count: number, at: number): number {
    const index = Math.ceil(at / this.slotMs) % RING_SIZE;
    const taken = Math.min(count, this.counts[index]);
    this.counts[index] -= taken;
    return taken;
  }

  some(visit: SlotVisitor): boolean {
    for (let slot = this.first; slot <= this.last; slot++) {
      const count = this.counts[slot % RING_SIZE];
      if (count > 0 && visit(slot * this.slotMs, count)) return true;
    }
    return false;
  }
}
