import type { SlotVisitor } from './history.js';
import { Limiter, type Spending } from './limiter.js';

const COLD_FACTOR = 3;

export interface Warmth<Inner> {
  inner: Inner;
  /** From 0 (warm) to twice the threshold (cold). */
  coldness: number;
  /** The interval in which `coldness` was last brought up to date. */
  updatedIn: number;
  countedIn: number;
  counted: number;
  countedBefore: number;
}

/** Runs another limiter at a rate that climbs from a third of `count` as traffic keeps coming. */
export class WarmUp<Inner> extends Limiter<Warmth<Inner>> {
  override readonly maxWaitMs: number;
  /** The coldness above which the rate drops. */
  private readonly threshold: number;
  private readonly coldest: Limiter<Inner>;
  private current: Limiter<Inner>;
  private currentColdness: number;

  constructor(
    private readonly count: number,
    private readonly intervalMs: number,
    periodMs: number,
    private readonly limiterAt: (rate: number) => Limiter<Inner>,
  ) {
    super();
    this.threshold = Math.floor(((periodMs / intervalMs) * count) / (COLD_FACTOR - 1));
    this.currentColdness = 2 * this.threshold;
    this.current = this.coldest = limiterAt(this.rateAt(this.currentColdness));
    this.maxWaitMs = this.coldest.maxWaitMs;
  }

  create(now: number): Warmth<Inner> {
    const inner = this.coldest.create(now);
    const coldness = 2 * this.threshold;
    return { inner, coldness, updatedIn: -Infinity, countedIn: -Infinity, counted: 0, countedBefore: 0 };
  }

  check(state: Warmth<Inner>, count: number, now: number): number {
    state.coldness = this.coldnessAt(state, now);
    state.updatedIn = Math.floor(now / this.intervalMs);
    return this.limiterFor(state.coldness).check(state.inner, count, now);
  }

  retryAfterMs(state: Warmth<Inner>, count: number, now: number, mayWait: boolean): number {
    const atThisRateMs = this.limiterFor(this.coldnessAt(state, now)).retryAfterMs(state.inner, count, now, mayWait);
    const leftOfIntervalMs = this.intervalMs - (now % this.intervalMs);
    if (Math.ceil(atThisRateMs) < leftOfIntervalMs) return atThisRateMs;
    // By the next interval the rule may have cooled, and only the coldest rate is certain.
    const queued = this.maxWaitMs > 0 ? (state.inner as { reserved: number }).reserved : 0;
    return this.coldest.retryAfterMs(state.inner, count + queued, now, mayWait);
  }

  used(state: Warmth<Inner>, now: number): number {
    return this.limiterFor(state.coldness).used(state.inner, now);
  }

  isIdle(state: Warmth<Inner>, now: number): boolean {
    return this.coldest.isIdle(state.inner, now) && this.coldnessAt(state, now) === 2 * this.threshold &&
      state.countedIn < Math.floor(now / this.intervalMs) - 1;
  }

  override spend(state: Warmth<Inner>, count: number, now: number): void {
    this.limiterFor(state.coldness).spend(state.inner, count, now);
  }

  override record(state: Warmth<Inner>, count: number, now: number): void {
    const interval = Math.floor(now / this.intervalMs);
    if (interval !== state.countedIn) {
      state.countedBefore = countBefore(state, interval);
      state.countedIn = interval;
      state.counted = 0;
    }
    state.counted += count;
    this.coldest.record(state.inner, count, now);
  }

  override pace(state: Warmth<Inner>, count: number, now: number): void {
    this.limiterFor(state.coldness).pace(state.inner, count, now);
  }

  override startDelayMs(state: Warmth<Inner>, count: number, now: number): number {
    return this.limiterFor(state.coldness).startDelayMs(state.inner, count, now);
  }

  reserve(state: Warmth<Inner>, count: number, now: number): void {
    this.coldest.reserve(state.inner, count, now);
  }

  override unspend(state: Warmth<Inner>, count: number, spending: Spending, now: number): void {
    this.limiterFor(state.coldness).unspend(state.inner, count, spending, now);
  }

  override unrecord(state: Warmth<Inner>, count: number, at: number, now: number): void {
    if (state.countedIn === Math.floor(at / this.intervalMs)) state.counted -= count;
    this.limiterFor(state.coldness).unrecord(state.inner, count, at, now);
  }

  override replay(state: Warmth<Inner>, now: number, visit: SlotVisitor): void {
    this.limiterFor(state.coldness).replay(state.inner, now, visit);
  }

  private coldnessAt(state: Warmth<Inner>, now: number): number {
    const interval = Math.floor(now / this.intervalMs);
    if (interval <= state.updatedIn || this.threshold === 0) return state.coldness;
    const passed = countBefore(state, interval);
    let { coldness } = state;
    if (coldness < this.threshold || passed < Math.max(1, Math.floor(this.count / COLD_FACTOR))) {
      coldness = Math.min(2 * this.threshold, Math.floor(coldness + (interval - state.updatedIn) * this.count));
    }
    return Math.max(0, coldness - passed);
  }

  private rateAt(coldness: number): number {
    const { count, threshold } = this;
    if (coldness <= threshold) return count;
    // Below one call an interval, a cold rule would admit nothing and so never warm.
    return Math.max(Math.min(1, count), (count * threshold) / (threshold + (COLD_FACTOR - 1) * (coldness - threshold)));
  }

  private limiterFor(coldness: number): Limiter<Inner> {
    if (coldness !== this.currentColdness) {
      this.current = this.limiterAt(this.rateAt(coldness));
      this.currentColdness = coldness;
    }
    return this.current;
  }
}

function countBefore(state: Warmth<unknown>, interval: number): number {
  if (state.countedIn === interval) return state.countedBefore;
  return state.countedIn === interval - 1 ? state.counted : 0;
}
