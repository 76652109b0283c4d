import { addReserved, Limiter, PASS, REFUSED, type Spending } from './limiter.js';

interface SteppedTokens {
  tokens: number;
  at: number;
  reserved: number;
}

/** Sentinel's bucket for a key: it refills only once more than a whole duration has passed. */
export class SteppedBucket extends Limiter<SteppedTokens> {
  constructor(
    private readonly refill: number,
    private readonly capacity: number,
    private readonly durationMs: number,
  ) {
    super();
  }

  create(now: number): SteppedTokens {
    return { tokens: this.capacity, at: now, reserved: 0 };
  }

  check(state: SteppedTokens, count: number, now: number): number {
    return this.tokensAt(state, now) >= count ? PASS : REFUSED;
  }

  retryAfterMs(state: SteppedTokens, count: number, now: number): number {
    if (this.check(state, count, now) === PASS) return 0;
    if (count > this.capacity) return Infinity;
    const refillMs = (Math.ceil(count - state.tokens) * this.durationMs) / this.refill;
    return state.at - now + Math.max(this.durationMs + 1, refillMs);
  }

  used(state: SteppedTokens, now: number): number {
    return this.capacity - this.tokensAt(state, now);
  }

  isIdle(state: SteppedTokens, now: number): boolean {
    return now - state.at > this.durationMs && this.tokensAt(state, now) === this.capacity;
  }

  override spend(state: SteppedTokens, count: number, now: number): void {
    state.tokens = this.tokensAt(state, now) - count;
    if (now - state.at > this.durationMs) state.at = now;
  }

  reserve(state: SteppedTokens, count: number, now: number): void {
    if (count < 0) this.spend(state, 0, now);
    addReserved(state, count);
  }

  override unspend(state: SteppedTokens, count: number, spending: Spending): void {
    if (state.at <= spending.at) state.tokens = Math.min(this.capacity, state.tokens + count);
  }

  /** In Sentinel, a changed rule starts with full buckets. */
  override inherit(previous: Limiter, state: unknown, now: number): SteppedTokens {
    const isResized = previous instanceof SteppedBucket && previous.capacity !== this.capacity;
    return isResized ? this.create(now) : this.copy(previous, state, now);
  }

  private tokensAt({ tokens, at, reserved }: SteppedTokens, now: number): number {
    if (now - at <= this.durationMs) return tokens;
    // Calls that are still waiting will start in this step, so it does not refill their tokens.
    return Math.min(this.capacity - reserved, tokens + Math.floor(((now - at) * this.refill) / this.durationMs));
  }
}
