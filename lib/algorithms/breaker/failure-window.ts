import { HitLog, type WindowSpec } from '../rate/hit-log.js';

/** Failures that are further apart than this, and than the interval, are not one outage. */
const LONGEST_STREAK_GAP_MS = 600_000;

/** The recent calls that a breaker judges by. */
export interface FailureWindow {
  /** Counts a call. If any recent call was bad, returns the totals to judge. */
  add(isBad: boolean, now: number): FailureTally | undefined;
  isIdle(now: number): boolean;
}

export interface FailureTally {
  bad: number;
  total: number;
}

/** The calls that ended within an interval. */
export class TimeWindow implements FailureWindow {
  private readonly total = new HitLog();
  private readonly bad = new HitLog();
  private streak = 0;
  private streakEndsAt = 0;

  /** @param countsStreaks Whether bad calls in a row count even after they have left the interval. */
  constructor(
    private readonly span: WindowSpec,
    private readonly countsStreaks: boolean,
  ) {}

  add(isBad: boolean, now: number): FailureTally | undefined {
    this.span.add(this.total, 1, now);
    if (!isBad) this.streak = 0;
    return isBad || this.bad.latestCount > 0 ? this.tally(isBad, now) : undefined;
  }

  isIdle(now: number): boolean {
    this.span.sweep(this.total, now);
    return this.span.sweep(this.bad, now) && (this.streak === 0 || now >= this.streakEndsAt);
  }

  private tally(isBad: boolean, now: number): FailureTally {
    const { span } = this;
    if (isBad) span.add(this.bad, 1, now);
    if (isBad && this.countsStreaks) {
      this.streak = now < this.streakEndsAt ? this.streak + 1 : 1;
      this.streakEndsAt = now + Math.max(LONGEST_STREAK_GAP_MS, span.lengthMs);
    }
    // A quiet dependency never has enough calls in one interval, however many of them fail.
    return {
      bad: Math.max(this.streak, span.sum(this.bad, now)),
      total: Math.max(this.streak, span.sum(this.total, now)),
    };
  }
}

/** The last `size` calls, however long ago they ended. */
export class CountWindow implements FailureWindow {
  private calls = 0;
  /** The numbers of the bad calls that are still in the window. */
  private readonly badCalls: number[] = [];

  constructor(private readonly size: number) {}

  add(isBad: boolean): FailureTally | undefined {
    const { badCalls, size } = this;
    this.calls++;
    if (isBad) badCalls.push(this.calls);
    if (badCalls.length === 0) return undefined;
    if (badCalls[0] <= this.calls - size) badCalls.shift();
    return { bad: badCalls.length, total: Math.min(size, this.calls) };
  }

  isIdle(): boolean {
    return this.badCalls.length === 0;
  }
}
