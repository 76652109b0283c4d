import { HitLog, WindowSpec } from '../../algorithms/rate/hit-log.js';

const FLOOR = 10;
// The long span keeps the floor small. The short one stops a healthy past from paying for a burst as an outage begins.
const SPANS = [10_000, 1000].map((lengthMs) => new WindowSpec(lengthMs, { buckets: 10 }));

/** Holds retries to a share of the first attempts, plus a floor. */
export class RetryBudget {
  private readonly accounts = SPANS.map((span) => ({ span, calls: new HitLog(), retries: new HitLog() }));

  earn(now: number): void {
    for (const { span, calls } of this.accounts) span.add(calls, 1, now);
  }

  /** False if there is nothing left. */
  spend(share: number, now: number): boolean {
    for (const { span, calls, retries } of this.accounts) {
      if (span.sum(retries, now) + 1 > FLOOR + share * span.sum(calls, now)) return false;
    }
    for (const { span, retries } of this.accounts) span.add(retries, 1, now);
    return true;
  }
}
