import type { Waiter } from './waiting/waiter.js';

// What an attempt can hold. Permits and charges carry their own links, so that holding one allocates nothing more.

/** A slot, or a place in line for one. */
export interface Permit {
  nextPermit: Permit | undefined;
  /** The body has really ended, or will never start. */
  release(now: number): void;
}

/** What an attempt has paid against a rate. */
export interface Charge {
  nextCharge: Charge | undefined;
  /** The attempt waited, and starts now. */
  start?(now: number): void;
  /** Its body has begun later than its start, because other bodies ran in between. */
  delayStart?(now: number): void;
  /** The attempt waited, and will never start. */
  cancel(now: number): void;
  /** The attempt's cost has changed by `change`. */
  settle(change: number, now: number): void;
}

/** Something that a waiting attempt must pass, such as a queue or the store. */
export interface Gate {
  /** Whether the attempt may go on at once. If not, the gate calls `proceed` or `refuse` on it, now or later. */
  opens(waiter: Waiter, now: number): boolean;
}

/** The time limit of a running attempt. */
export interface Deadline {
  stop(): void;
  /** Starts the time afresh. */
  restart(): void;
}
