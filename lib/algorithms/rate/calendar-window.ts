import type { Period } from './calendar.js';
import { addReserved, EPSILON, Limiter, type LimiterConfig, PASS, REFUSED } from './limiter.js';

interface Tally {
  used: number;
  reserved: number;
}

/** At most `limit` in one period of the calendar. The next period has a limiter of its own. */
export class CalendarWindow extends Limiter<Tally> {
  constructor(
    private readonly limit: number,
    private readonly period: Period,
    private readonly wallNow: () => number,
  ) {
    super();
  }

  override get size(): number {
    return this.limit;
  }

  create(): Tally {
    return { used: 0, reserved: 0 };
  }

  check(tally: Tally, count: number): number {
    return tally.used + tally.reserved + count <= this.limit + EPSILON ? PASS : REFUSED;
  }

  retryAfterMs(tally: Tally, count: number): number {
    if (this.check(tally, count) === PASS) return 0;
    return count > this.limit ? Infinity : Math.max(1, this.period.endsAt - this.wallNow());
  }

  used(tally: Tally): number {
    return this.wallNow() < this.period.endsAt ? tally.used + tally.reserved : 0;
  }

  isIdle(tally: Tally): boolean {
    return this.used(tally) === 0;
  }

  override config(): LimiterConfig {
    const { startsAt, endsAt } = this.period;
    const lengthMs = endsAt - startsAt;
    return { family: 'w', size: this.limit, lengthMs, slotMs: lengthMs, buckets: 1, origin: startsAt };
  }

  override record(tally: Tally, count: number): void {
    tally.used += count;
  }

  reserve(tally: Tally, count: number): void {
    addReserved(tally, count);
  }

  override unrecord(tally: Tally, count: number): void {
    tally.used = Math.max(0, tally.used - count);
  }

  override inherit(previous: Limiter, state: unknown, now: number): Tally {
    const isSamePeriod = previous instanceof CalendarWindow && previous.period.endsAt === this.period.endsAt;
    return isSamePeriod ? (state as Tally) : this.copy(previous, state, now);
  }
}
