import {
  addReserved,
  EPSILON,
  Limiter,
  type LimiterConfig,
  PASS,
  REFUSED,
  type Spending,
  TIME_RESOLUTION_MS,
  TIMER_SLACK_MS,
} from './limiter.js';

/** The latest call starts at `at + aheadMs`. Kept apart because epoch milliseconds cannot hold a small fraction. */
export interface Schedule {
  at: number;
  aheadMs: number;
  reserved: number;
  /** When the latest call really started. */
  startedAt: number;
}

export interface QueueOptions {
  maxWaitMs: number;
  /** Whether a wait of exactly `maxWaitMs` is refused, as Sentinel does for a key. */
  isExclusive?: boolean;
  /** The most calls that may be waiting. */
  capacity?: number;
}

// A batch pays before it goes, so a schedule matters for as long as the largest batch would take.
const MIN_MEMORY_MS = 60_000;

/** Spaces calls evenly. A call pays for its own batch before it goes. */
export class LeakyBucket extends Limiter<Schedule> {
  override readonly maxWaitMs: number;
  private readonly longestWaitMs: number;
  private memoryMs: number;

  constructor(
    readonly spacingMs: number,
    { maxWaitMs, isExclusive, capacity = Infinity }: QueueOptions,
  ) {
    super();
    this.longestWaitMs = Math.min(maxWaitMs + (isExclusive ? -EPSILON : EPSILON), capacity * spacingMs + EPSILON);
    this.memoryMs = Math.max(MIN_MEMORY_MS, spacingMs);
    this.maxWaitMs = maxWaitMs;
  }

  create(): Schedule {
    return { at: -Infinity, aheadMs: 0, reserved: 0, startedAt: -Infinity };
  }

  check(schedule: Schedule, count: number, now: number): number {
    const waitMs = this.waitMs(schedule, count, now);
    if (waitMs === 0) return PASS;
    return waitMs <= this.longestWaitMs ? waitMs : REFUSED;
  }

  retryAfterMs(schedule: Schedule, count: number, now: number, mayWait: boolean): number {
    return Math.max(0, this.waitMs(schedule, count, now) - Math.max(EPSILON, mayWait ? this.longestWaitMs : 0));
  }

  used(schedule: Schedule, now: number): number {
    return this.spacingMs === Infinity ? 0 : Math.ceil(this.waitMs(schedule, 1, now) / this.spacingMs - EPSILON) + 0;
  }

  isIdle(schedule: Schedule, now: number): boolean {
    return (
      schedule.reserved === 0 && now - Math.max(schedule.at + schedule.aheadMs, schedule.startedAt) >= this.memoryMs
    );
  }

  override config(): LimiterConfig {
    return { family: 'l', spacingMs: this.spacingMs, maxWaitMs: this.longestWaitMs, memoryMs: this.memoryMs };
  }

  override spend(schedule: Schedule, count: number, now: number): void {
    schedule.aheadMs = this.waitMs(schedule, count, now);
    schedule.at = now;
    this.memoryMs = Math.max(this.memoryMs, count * this.spacingMs);
  }

  override pace(schedule: Schedule, count: number, now: number): void {
    schedule.startedAt = Math.max(schedule.startedAt + count * this.spacingMs, now - TIMER_SLACK_MS);
  }

  override startDelayMs(schedule: Schedule, count: number, now: number): number {
    return Math.max(0, schedule.startedAt - now + count * this.spacingMs);
  }

  reserve(schedule: Schedule, count: number): void {
    addReserved(schedule, count);
  }

  override unspend(schedule: Schedule, count: number, spending: Spending): void {
    // Only the last in line can give its place back: the calls behind any other keep their times.
    const isLast = Math.abs(schedule.at + schedule.aheadMs - spending.at) < TIME_RESOLUTION_MS;
    if (isLast) schedule.aheadMs -= count * this.spacingMs;
  }

  override unrecord(schedule: Schedule, count: number): void {
    schedule.startedAt -= count * this.spacingMs;
  }

  override inherit(previous: Limiter, state: unknown, now: number): Schedule {
    return previous instanceof LeakyBucket ? (state as Schedule) : this.copy(previous, state, now);
  }

  private waitMs(schedule: Schedule, count: number, now: number): number {
    if (this.spacingMs === Infinity) return Infinity;
    const waitMs = schedule.aheadMs + count * this.spacingMs - (now - schedule.at);
    const backlogMs = this.startDelayMs(schedule, schedule.reserved + count, now);
    if (backlogMs > Math.max(0, waitMs) + TIME_RESOLUTION_MS) return backlogMs;
    return waitMs <= EPSILON ? 0 : waitMs;
  }
}
