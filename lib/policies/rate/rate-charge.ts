import { type Limiter, type Spending, TIME_RESOLUTION_MS, TIMER_SLACK_MS } from '../../algorithms/rate/limiter.js';
import { type Quota, quotaOf } from '../../algorithms/rate/quota.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Charge } from '../../kernel/permit.js';
import type { Check, Grant } from '../../kernel/policy.js';
import type { Waiter } from '../../kernel/waiting/waiter.js';
import type { RatePolicy } from './rate-policy.js';
import { PlaceInLine, StartLine } from './start-line.js';

/** A part of what a call has paid, and what is left of it to refund. */
interface Payment extends Spending {
  readonly recordedAt: number;
  left: number;
}

/** What a call pays for one key under one rate, from the check that agreed to it until the call has ended. */
export class RateCharge implements Grant, Charge {
  nextGrant: Grant | undefined = undefined;
  nextCharge: Charge | undefined = undefined;
  private spent: Payment | undefined = undefined;
  private surcharges: Payment[] | undefined = undefined;
  private place: PlaceInLine | undefined = undefined;

  constructor(
    public policy: RatePolicy,
    readonly key: string,
    public limiter: Limiter,
    readonly state: unknown,
    /** How often the call's cost is charged, as a list may hold one key several times. */
    private readonly times: number,
    private readonly attempt: Attempt,
    readonly waitMs: number,
    /** A new key enters the table only when it pays, so that refused calls evict nobody. */
    private readonly isNewKey = false,
  ) {}

  get check(): Check {
    return this.policy.answersAs;
  }

  private get count(): number {
    return this.attempt.count * this.times;
  }

  commit(attempt: Attempt, now: number): void {
    if (this.isNewKey) this.policy.allowances.put(this.key, this.state, now);
    const isFinal = attempt.waitsFor === undefined && attempt.call.operation.hidesEntry && this.policy.recordsStarts;
    if (isFinal) this.limiter.take(this.state, attempt.count * this.times, now);
    else if (!this.policy.onlyReads) this.commitAndFollow(now);
  }

  private commitAndFollow(now: number): void {
    const { attempt, limiter, state, count } = this;
    limiter.spend(state, count, now);
    if (attempt.isWaiting) limiter.reserve(state, count, now);
    else this.record(count, now);
    this.spent = { count, at: now + this.waitMs, recordedAt: now, left: count };
    attempt.addCharge(this);
  }

  /** In the place of `commit`, for a waiting call that has paid elsewhere. Only its start counts. */
  hold(now: number): void {
    this.limiter.reserve(this.state, this.count, now);
    this.spent = { count: 0, at: now, recordedAt: now, left: this.count };
    this.attempt.addCharge(this);
  }

  quota(now: number): Quota | undefined {
    const limit = this.policy.limitOf(this.key);
    return limit && quotaOf(this.limiter, this.state, limit, now);
  }

  /** False if the call has been refused, or put in line. */
  mayStart(waiter: Waiter, now: number): boolean {
    const { limiter, state, count } = this;
    const delayMs = limiter.startDelayMs(state, count, now);
    if (delayMs < TIME_RESOLUTION_MS && (this.place !== undefined || !StartLine.isWaitingFor(state))) return true;
    // Only after an edit or a corrected cost, since the rate has otherwise kept room for the call.
    if (this.isTooLong(delayMs)) waiter.refuse(this.policy.denialOf(this.key, state, now), now);
    else StartLine.join(state, (this.place ??= new PlaceInLine(waiter, (at) => this.delayInLine(at))), now);
    return false;
  }

  start(now: number): void {
    this.limiter.reserve(this.state, -this.count, now);
    this.record(this.count, now);
    this.spent = { ...this.spent!, recordedAt: now };
  }

  delayStart(now: number): void {
    const { recordedAt, left } = this.spent!;
    if (now - recordedAt < 1 || !this.policy.recordsStarts) return;
    this.limiter.unrecord(this.state, left, recordedAt, now);
    this.record(left, now);
    this.spent = { ...this.spent!, recordedAt: now };
  }

  cancel(now: number): void {
    this.place?.line!.leave(this.place);
    this.limiter.reserve(this.state, -this.count, now);
    this.limiter.unspend(this.state, this.spent!.count, this.spent!, now);
  }

  settle(change: number, now: number): void {
    const count = change * this.times;
    if (count <= 0) return this.refund(-count, now);
    this.limiter.spend(this.state, count, now);
    if (this.policy.recordsStarts) this.limiter.record(this.state, count, now);
    (this.surcharges ??= []).push({ count, at: now, recordedAt: now, left: count });
  }

  /** The newest payment first, and each to the time that it was made, so that no later window gains by it. */
  private refund(count: number, now: number): void {
    let left = count;
    for (const payment of [this.spent!, ...(this.surcharges ?? [])].reverse()) {
      const part = Math.min(left, payment.left);
      payment.left -= part;
      left -= part;
      this.limiter.unspend(this.state, Math.min(part, payment.count), payment, now);
      if (this.policy.recordsStarts) this.limiter.unrecord(this.state, part, payment.recordedAt, now);
    }
  }

  private record(count: number, now: number): void {
    const { limiter, state } = this;
    if (this.policy.recordsStarts) limiter.record(state, count, now);
    limiter.pace(state, count, now);
  }

  private isTooLong(delayMs: number): boolean {
    return delayMs > this.limiter.maxWaitMs + TIMER_SLACK_MS;
  }

  private delayInLine(now: number): number {
    const delayMs = this.limiter.startDelayMs(this.state, this.count, now);
    return delayMs < TIME_RESOLUTION_MS || this.isTooLong(delayMs) ? 0 : delayMs;
  }
}
