import { type History, RING_SLOTS, SlotList, SlotRing, type SlotVisitor } from './history.js';
import { TIME_RESOLUTION_MS } from './limiter.js';

export const EXACT_SLOTS = 1000;
/** A compact log moves from a list to a ring when it has more slots than this. */
export const MAX_LISTED_SLOTS = 16;

/** A whole number read from an array of doubles would make V8 box that field in every log, at 16 bytes a key. */
function unboxed(count: number): number {
  return (count | 0) === count ? count | 0 : count;
}

/** Counts by time slot. The latest slot is inline, so that a key with one hit needs no array. */
export class HitLog {
  latestAt = -Infinity;
  latestCount = 0;
  /** The sum of `older`, some of which may have expired. */
  olderCount = 0;
  /** Held for calls that are waiting to start. */
  reserved = 0;
  older: History | undefined = undefined;

  /** Visits each slot, oldest first, until `visit` returns true. */
  some(visit: SlotVisitor): void {
    if (this.older?.some((at, count) => visit(Math.min(at, this.latestAt), count))) return;
    if (this.latestCount > 0) visit(this.latestAt, this.latestCount);
  }

  dropOlderThrough(horizon: number): void {
    const dropped = this.older!.dropThrough(horizon);
    if (this.older!.isEmpty) this.dropAllOlder();
    else if (dropped > 0) this.olderCount = unboxed(this.olderCount - dropped);
  }

  dropAllOlder(): void {
    this.older = undefined;
    this.olderCount = 0;
  }
}

export interface WindowOptions {
  /** If set, a hit counts from the start of its bucket. */
  buckets?: number;
  /** Without buckets, a hit counts from the latest hit in its slot, which can round only against the caller. */
  slots?: number;
  /** Whether a log must stay small however busy it is. It may then keep a hit for 2% of the length too long. */
  isCompact?: boolean;
}

/** The time over which a `HitLog` is summed, and how finely. */
export class WindowSpec {
  readonly buckets: number | undefined;
  readonly slotMs: number;
  private readonly isCompact: boolean;
  /** The slot of the latest hit, which saves the next ones a division. */
  private currentFrom = NaN;
  private currentTo = NaN;

  constructor(
    readonly lengthMs: number,
    { buckets, slots = EXACT_SLOTS, isCompact = false }: WindowOptions = {},
  ) {
    this.buckets = buckets;
    this.slotMs = lengthMs / (buckets ?? slots);
    this.isCompact = isCompact && buckets === undefined;
  }

  add(log: HitLog, count: number, now: number): void {
    if (!(now >= this.currentFrom && now < this.currentTo)) this.enterSlot(now);
    if (log.latestAt < this.currentFrom) this.retireLatest(log, now - this.lengthMs);
    log.latestAt = this.buckets === undefined ? now : this.currentFrom;
    log.latestCount += count;
  }

  /** Adds the hits of a log that was kept under any spec. */
  addAll(log: HitLog, other: HitLog): HitLog {
    other.some((at, count) => this.add(log, count, at));
    return log;
  }

  sum(log: HitLog, now: number): number {
    const horizon = now - this.lengthMs;
    if (log.latestAt <= horizon) return 0;
    if (log.older !== undefined) log.dropOlderThrough(horizon);
    return log.latestCount + log.olderCount;
  }

  /** Takes back hits that were added at the time `at`. Once they have expired there is nothing to take back. */
  remove(log: HitLog, count: number, at: number, now: number): void {
    const slotStart = this.slotStart(at);
    const countedAt = this.buckets === undefined ? at : slotStart;
    if (countedAt <= now - this.lengthMs) return;
    if (log.latestAt < slotStart + this.slotMs * (this.buckets === undefined ? 1 : 0.5)) {
      log.latestCount = Math.max(0, log.latestCount - count);
    } else log.olderCount = unboxed(log.olderCount - (log.older?.take(count, countedAt) ?? 0));
  }

  /** How long until at least `count` hits have expired. */
  msUntilFreed(log: HitLog, count: number, now: number): number {
    let freed = 0;
    let freedAt = now;
    log.some((at, hits) => {
      freedAt = at;
      return at > now - this.lengthMs && (freed += hits) >= count;
    });
    // The rest is reserved for calls that have yet to start, so no time can be promised.
    return freed >= count ? freedAt - now + this.lengthMs : Infinity;
  }

  /** How long a hit counts that is added now. */
  msUntilExpiry(now: number): number {
    return this.buckets === undefined ? this.lengthMs : this.slotStart(now) + this.lengthMs - now;
  }

  /** Frees the history of a log that has expired, and tells whether it has. */
  sweep(log: HitLog, now: number): boolean {
    if (log.latestAt > now - this.lengthMs) return false;
    log.dropAllOlder();
    return log.reserved <= 0;
  }

  /** Moves the latest slot into the history, to make room for a new one. */
  private retireLatest(log: HitLog, horizon: number): void {
    const { latestAt, latestCount } = log;
    log.latestCount = 0;
    if (latestAt <= horizon) return log.dropAllOlder();
    if (log.older !== undefined) log.dropOlderThrough(horizon);
    const { older } = log;
    log.olderCount += latestCount;
    if (older === undefined) return void (log.older = new SlotList(latestAt, latestCount));
    older.add(latestAt, latestCount);
    if (this.isCompact && older instanceof SlotList && older.size > MAX_LISTED_SLOTS) {
      const ring = (log.older = new SlotRing(this.lengthMs / RING_SLOTS));
      older.some((at, count) => ring.add(at, count));
    }
  }

  private enterSlot(time: number): void {
    this.currentFrom = this.slotStart(time);
    this.currentTo = this.currentFrom + this.slotMs - TIME_RESOLUTION_MS;
  }

  private slotStart(time: number): number {
    const start = Math.floor(time / this.slotMs) * this.slotMs;
    // Rounding can put the product just past the time.
    return this.buckets === undefined ? Math.min(start, time) : start;
  }
}
