import { hash } from 'node:crypto';

export const MAX_KEYS = 100_000;
const LONGEST_PLAIN_KEY = 64;
/** A full table drops this share of its keys at once, because ranking them takes a pass over all. */
const EVICTED_SHARE = 1 / 16;

/** Bounds what a key can cost. A hashed key is longer than any plain one, so the two cannot collide. */
export function shortKey(key: string): string {
  return key.length <= LONGEST_PLAIN_KEY ? key : `#${hash('sha256', Buffer.from(key, 'utf16le'))}`;
}

/** V8 keeps a substring of 13 or more characters as a view, which would retain the header or body it came from. */
export function copyOfText(text: string): string {
  return text.length < 13 ? text : JSON.parse(JSON.stringify(text));
}

export interface EvictionPolicy<Value> {
  /** Whether the key no longer affects a decision. */
  isIdle(value: Value, now: number, key: string): boolean;
  /** The keys with the lowest weight are evicted first. */
  weightOf(value: Value, now: number, key: string): number;
  /** Called when a key that was not idle is evicted. */
  onLoss?(): void;
}

/** A bounded map. When it is full, the keys that have used the least go first, and among equals the oldest. */
export class KeyTable<Value> extends Map<string, Value> {
  constructor(
    public maxKeys: number,
    public eviction: EvictionPolicy<Value>,
  ) {
    super();
  }

  /** Adds or replaces a key, and makes it the newest. */
  add(key: string, value: Value, now: number): Value {
    this.delete(key);
    if (this.size >= this.maxKeys) this.evict(now);
    this.set(copyOfText(key), value);
    return value;
  }

  /** Drops the idle keys, and tells whether that was all of them. */
  sweep(now: number): boolean {
    this.forEach((value, key) => this.eviction.isIdle(value, now, key) && this.delete(key));
    return this.size === 0;
  }

  private evict(now: number): void {
    const { eviction } = this;
    const weights = Float64Array.from(this, ([key, value]) => eviction.weightOf(value, now, key));
    const count = this.size - this.maxKeys + Math.ceil(this.maxKeys * EVICTED_SHARE);
    const sorted = weights.slice().sort();
    const cutoff = sorted[count - 1];
    let ties = count - sorted.indexOf(cutoff);
    let index = 0;
    this.forEach((value, key) => {
      const weight = weights[index++];
      if (weight > cutoff || (weight === cutoff && ties-- <= 0)) return;
      this.delete(key);
      if (!eviction.isIdle(value, now, key)) eviction.onLoss?.();
    });
  }
}
