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

export interface Tokens {
  /** Below zero while calls are waiting for tokens that they have been promised. */
  tokens: number;
  at: number;
  reserved: number;
  /** When the bucket would be full again if each call paid as it really started. */
  fullAt: number;
}

/** What did not fit a lowered capacity. It counts again if the capacity is raised before it would have refilled. */
const overflows = new WeakMap<Tokens, { tokens: number; until: number }>();

/** Refills evenly, and holds up to `capacity`. */
export class TokenBucket extends Limiter<Tokens> {
  constructor(
    readonly tokensPerMs: number,
    readonly capacity: number,
    override readonly maxWaitMs: number,
  ) {
    super();
  }

  override get size(): number {
    return this.capacity;
  }

  create(now: number): Tokens {
    return { tokens: this.capacity, at: now, reserved: 0, fullAt: -Infinity };
  }

  check(state: Tokens, count: number, now: number): number {
    const waitMs = this.waitMs(state, count, now);
    if (waitMs === 0) return PASS;
    return waitMs <= this.maxWaitMs + EPSILON ? waitMs : REFUSED;
  }

  retryAfterMs(state: Tokens, count: number, now: number, mayWait: boolean): number {
    return Math.max(0, this.waitMs(state, count, now) - (mayWait ? this.maxWaitMs : 0) - EPSILON);
  }

  used(state: Tokens, now: number): number {
    return this.capacity - this.tokensAt(state, now);
  }

  isIdle(state: Tokens, now: number): boolean {
    const isOverdrawn = state.fullAt > now || (overflows.get(state)?.until ?? now) > now;
    return this.tokensAt(state, now) >= this.capacity && state.reserved === 0 && !isOverdrawn;
  }

  override config(): LimiterConfig {
    return { family: 't', size: this.capacity, tokensPerMs: this.tokensPerMs, maxWaitMs: this.maxWaitMs };
  }

  override spend(state: Tokens, count: number, now: number): void {
    state.tokens = this.tokensAt(state, now) - count;
    state.at = now;
  }

  override pace(state: Tokens, count: number, now: number): void {
    state.fullAt = Math.max(state.fullAt, now - TIMER_SLACK_MS) + count / this.tokensPerMs;
  }

  override startDelayMs(state: Tokens, count: number, now: number): number {
    return Math.max(0, Math.max(0, state.fullAt - now) + (count - this.capacity) / this.tokensPerMs);
  }

  reserve(state: Tokens, count: number): void {
    addReserved(state, count);
  }

  override unspend(state: Tokens, count: number, spending: Spending, now: number): void {
    const refilled = (now - spending.at) * this.tokensPerMs;
    // Time has given part of the charge back already, and calls behind this one keep the times they were given.
    const promisedBehind = Math.max(0, Math.min(0, refilled) - this.tokensAt(state, now));
    const refund = Math.min(count, spending.count - Math.max(0, refilled)) - (this.maxWaitMs > 0 ? promisedBehind : 0);
    if (refund > 0) this.spend(state, -refund, now);
  }

  override unrecord(state: Tokens, count: number): void {
    state.fullAt -= count / this.tokensPerMs;
  }

  override inherit(previous: Limiter, oldState: unknown, now: number): Tokens {
    if (!(previous instanceof TokenBucket)) return this.copy(previous, oldState, now);
    const state = oldState as Tokens;
    const earlier = overflows.get(state) ?? { tokens: 0, until: now };
    const used = previous.used(state, now);
    const owed = used + (earlier.until > now ? earlier.tokens : 0);
    // A debt beyond the capacity would shut the caller out for many intervals at the lower rate.
    const kept = Math.min(owed, this.capacity + Math.max(0, used - previous.capacity));
    const until = Math.max(earlier.until, now + used / previous.tokensPerMs);
    if (owed > kept) overflows.set(state, { tokens: owed - kept, until });
    else overflows.delete(state);
    const started = Math.min(this.capacity, Math.max(0, state.fullAt - now) * previous.tokensPerMs);
    return Object.assign(state, { tokens: this.capacity - kept, at: now, fullAt: now + started / this.tokensPerMs });
  }

  private tokensAt(state: Tokens, now: number): number {
    // Uncapped, a quiet night would bank enough to wave the whole morning rush through.
    return Math.min(this.capacity, state.tokens + (now - state.at) * this.tokensPerMs);
  }

  private waitMs(state: Tokens, count: number, now: number): number {
    if (count > this.capacity) return Infinity;
    const missing = count - this.tokensAt(state, now);
    const refillMs = missing <= EPSILON ? 0 : missing / this.tokensPerMs;
    const backlogMs = this.startDelayMs(state, state.reserved + count, now);
    return backlogMs > refillMs + TIME_RESOLUTION_MS ? backlogMs : refillMs;
  }
}
