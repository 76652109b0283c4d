/** A callback that is due later. */
export interface Timer {
  /** Does nothing once it has fired. */
  cancel(): void;
  /** Whether the process must stay up for this timer. */
  keepAlive(needed: boolean): void;
}

/** Hears how long a turn of the event loop slept, and whether it accepted a connection. */
export type TurnListener = (idleMs: number, hasAccepted: boolean) => void;

/** The engine's only source of time. */
export interface Clock {
  /** Milliseconds since the epoch. Never goes back. */
  now(): number;
  /** The time of day as the system has it, which may jump. Default: `now()`. */
  wallNow?(): number;
  /** Calls `callback` once, after `delayMs`. With `keepAlive`, the process stays up until then. */
  setTimer(delayMs: number, callback: () => void, keepAlive: boolean): Timer;
  /** Returns what stops it. Only a clock that runs with the event loop has this. */
  watchLoop?(listener: TurnListener): () => void;
}

export function wallTimeOf(clock: Clock): number {
  return clock.wallNow?.() ?? clock.now();
}
