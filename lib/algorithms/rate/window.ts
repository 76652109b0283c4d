import type { SlotVisitor } from './history.js';
import { HitLog, type WindowSpec } from './hit-log.js';
import { addReserved, EPSILON, Limiter, type LimiterConfig, PASS, REFUSED } from './limiter.js';

/** At most `limit` within a span: exact, in buckets, or fixed (one bucket). */
export class Window extends Limiter<HitLog> {
  constructor(
    readonly limit: number,
    readonly span: WindowSpec,
  ) {
    super();
  }

  create(): HitLog {
    return new HitLog();
  }

  check(log: HitLog, count: number, now: number): number {
    // While there is room even with the expired slots counted, there is no need to find them.
    if (log.latestCount + log.olderCount + log.reserved + count <= this.limit) return PASS;
    return this.used(log, now) + count <= this.limit + EPSILON ? PASS : REFUSED;
  }

  retryAfterMs(log: HitLog, count: number, now: number): number {
    const excess = this.used(log, now) + count - this.limit - EPSILON;
    if (excess <= 0) return 0;
    return count > this.limit ? Infinity : this.span.msUntilFreed(log, excess, now);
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
    return this.retryAfterMs(log, count - log.reserved, now);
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
}
