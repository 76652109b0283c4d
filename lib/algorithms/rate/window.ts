import type { SlotVisitor } from './history.js';
import { HitLog, type WindowSpec } from './hit-log.js';
import { addReserved, EPSILON, Limiter, type LimiterConfig, PASS, REFUSED } from './limiter.js';

/** At most `limit` within a span: exact, in buckets, or fixed (one bucket). */
export class Window extends Limiter<HitLog> {
  constructor(
    readonly limit: number,
    readonly span: WindowSpec,
    override readonly maxWaitMs = 0,
  ) {
    super();
  }

  override get size(): number {
    return this.limit;
  }

  create(): HitLog {
    return new HitLog();
  }

  check(log: HitLog, count: number, now: number): number {
    // While there is room even with the expired slots counted, there is no need to find them.
    if (log.latestCount + log.olderCount + log.reserved + count <= this.limit) return PASS;
    if (this.used(log, now) + count <= this.limit + EPSILON) return PASS;
    const waitMs = this.maxWaitMs === 0 ? Infinity : this.waitInLineMs(log, count, now);
    return waitMs <= this.maxWaitMs ? waitMs : REFUSED;
  }

  retryAfterMs(log: HitLog, count: number, now: number, mayWait: boolean): number {
    if (this.maxWaitMs === 0) return this.msUntilRoom(log, count, now);
    return Math.max(0, this.waitInLineMs(log, count, now) - (mayWait ? this.maxWaitMs : 0));
  }

  used(log: HitLog, now: number): number {
    return this.span.sum(log, now) + log.reserved;
  }

  isIdle(log: HitLog, now: number): boolean {
    return this.span.sweep(log, now);
  }

  override config(): LimiterConfig {
    const { lengthMs, slotMs, buckets } = this.span;
    return { family: 'w', size: this.limit, lengthMs, slotMs, buckets };
  }

  override take(log: HitLog, count: number, now: number): void {
    this.span.add(log, count, now);
  }

  override record(log: HitLog, count: number, now: number): void {
    this.span.add(log, count, now);
  }

  override startDelayMs(log: HitLog, count: number, now: number): number {
    return this.msUntilRoom(log, count - log.reserved, now);
  }

  reserve(log: HitLog, count: number): void {
    addReserved(log, count);
  }

  override unrecord(log: HitLog, count: number, at: number, now: number): void {
    this.span.remove(log, count, at, now);
  }

  override inherit(previous: Limiter, state: unknown, now: number): HitLog {
    const { lengthMs, buckets } = this.span;
    const isAlike = previous instanceof Window && previous.span.lengthMs === lengthMs;
    return isAlike && previous.span.buckets === buckets ? (state as HitLog) : this.copy(previous, state, now);
  }

  override replay(log: HitLog, now: number, visit: SlotVisitor): void {
    const { lengthMs, buckets, slotMs } = this.span;
    // The hits of a bucket may have come at any time up to its end.
    log.some((at, count) => at > now - lengthMs && visit(buckets ? Math.min(now, at + slotMs) : at, count));
  }

  private msUntilRoom(log: HitLog, count: number, now: number): number {
    const excess = this.used(log, now) + count - this.limit - EPSILON;
    if (excess <= 0) return 0;
    return count > this.limit ? Infinity : this.span.msUntilFreed(log, excess, now);
  }

  /** Each full allowance of calls that wait ahead of this one adds the window's length. */
  private waitInLineMs(log: HitLog, count: number, now: number): number {
    const { limit, span } = this;
    const excess = this.used(log, now) + count - limit - EPSILON;
    if (excess <= 0 || count > limit) return excess <= 0 ? 0 : Infinity;
    const firstRoundMs = Math.min(span.msUntilFreed(log, excess % limit, now), span.msUntilExpiry(now));
    return firstRoundMs + Math.floor(excess / limit) * span.lengthMs;
  }
}
