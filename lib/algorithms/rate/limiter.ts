import type { SlotVisitor } from './history.js';

export const PASS = 0;
export const REFUSED = -1;
/** Absorbs the rounding of fractional rates and costs. */
export const EPSILON = 1e-9;
/** What a double can tell apart in epoch milliseconds, with room to spare. */
export const TIME_RESOLUTION_MS = 0.001;

/** Timers fire late, so a bucket lets the starts of calls catch up by this much. Without it, the pace would sag. */
export const TIMER_SLACK_MS = 20;

/** What one call was charged, and the time at which it was due to start. */
export interface Spending {
  readonly count: number;
  readonly at: number;
}

/** A limiter's numbers, for a store that does the same arithmetic elsewhere. */
export interface LimiterConfig {
  /** A window, a token bucket or a leaky bucket. */
  readonly family: 'w' | 't' | 'l';
  /** Those of a window that is aligned to the clock. */
  readonly buckets?: number;
  /** When a window's buckets are counted from, if not from the epoch. Each origin has counts of its own. */
  readonly origin?: number;
  readonly [figure: string]: string | number | undefined;
}

/**
 * An algorithm with its settings. What it counts lives in a separate, small `State`, so that one limiter can serve
 * many keys. A window counts a call when it starts (`record`). A bucket is paid when the call arrives (`spend`), and
 * also follows when it really starts (`pace`), since a queue or a stall can bunch up calls that arrived apart.
 */
export abstract class Limiter<State = unknown> {
  /** The longest that a call may be told to wait. */
  readonly maxWaitMs: number = 0;

  /** The whole allowance. NaN if the algorithm promises nothing beyond the next call. */
  get size(): number {
    return NaN;
  }

  abstract create(now: number): State;
  /** `PASS`, `REFUSED` or the milliseconds to wait. */
  abstract check(state: State, count: number, now: number): number;
  /** How long until `check` would let the call in: 0 if it would now, Infinity if no time is certain. */
  abstract retryAfterMs(state: State, count: number, now: number, mayWait: boolean): number;
  /** How much of the allowance is taken. */
  abstract used(state: State, now: number): number;
  /** Whether a new state would decide the same. */
  abstract isIdle(state: State, now: number): boolean;

  /** Only a limiter that a fleet can share has them. */
  config?(): LimiterConfig;

  /** For a call that starts as it arrives. */
  take(state: State, count: number, now: number): void {
    this.spend(state, count, now);
    this.record(state, count, now);
    this.pace(state, count, now);
  }

  spend(_state: State, _count: number, _now: number): void {}

  record(_state: State, _count: number, _now: number): void {}

  pace(_state: State, _count: number, _now: number): void {}

  /** How much longer a call that has waited must wait, given the calls that have really started. */
  startDelayMs(_state: State, _count: number, _now: number): number {
    return 0;
  }

  /** Holds room for a call that is waiting. A negative count gives it back. */
  abstract reserve(state: State, count: number, now: number): void;

  /** Takes back `count` of what `spend` took. */
  unspend(_state: State, _count: number, _spending: Spending, _now: number): void {}

  /** Takes back `count` of what `record` and `pace` counted at the time `at`. */
  unrecord(_state: State, _count: number, _at: number, _now: number): void {}

  /** Takes over a state of the limiter that this one replaces, so that an edit hands out no allowance again. */
  inherit(previous: Limiter, state: unknown, now: number): State {
    return this.copy(previous, state, now);
  }

  /** A new state that is charged with what `state` has used under `other`. */
  copy(other: Limiter, state: unknown, now: number): State {
    let copy: State | undefined;
    other.replay(state, now, (at, count) => {
      this.spend((copy ??= this.create(at)), count, at);
      this.record(copy, count, at);
    });
    return copy ?? this.create(now);
  }

  /** Reports what the state has used, with the times as far as they are known. */
  replay(state: State, now: number, visit: SlotVisitor): void {
    visit(now, this.used(state, now));
  }
}

export function addReserved(state: { reserved: number }, count: number): void {
  const reserved = state.reserved + count;
  state.reserved = reserved < EPSILON ? 0 : reserved;
}
