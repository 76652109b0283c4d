/** A queue that is longer than this is felt by callers. */
export const CONGESTED_MS = 100;
/** A turn is taken for a pause if it is this many times as long as any before it in the episode. */
const PAUSE_JUMP = 2;
/** Catching up after a pause takes as long again at half load, and this leaves room for more. */
const PAUSES_TO_CATCH_UP = 3;
/** Whatever calls cost, a busy episode at half load hardly ever has this many in it, or this many of its heaviest. */
const SUSTAINED = { ms: 200, calls: 40, heavyCalls: 16, heaviestMs: 150 };
/** Idle time pays off strain this much faster than it builds up. */
const RELIEF = 3;

/** The calls that came and ended in a stretch of time. */
export class Tally {
  arrived = 0;
  finished = 0;
  /** The longest time in which none did: a pause, or one heavy call. */
  longestGapMs = 0;

  add(arrived: number, finished: number, gapMs: number): void {
    this.arrived += arrived;
    this.finished += finished;
    this.longestGapMs = Math.max(this.longestGapMs, gapMs);
  }

  clear(): void {
    this.arrived = this.finished = this.longestGapMs = 0;
  }
}

/** A stretch of congestion, short rests included. */
export class OverloadEpisode extends Tally {
  busyMs = 0;
  private strainMs = 0;
  private longestTurnMs = 0;
  private pauseMs = 0;

  strain(busyMs: number, turn: Tally): void {
    this.add(turn.arrived, turn.finished, turn.longestGapMs);
    this.strainMs += busyMs;
    this.busyMs += busyMs;
    if (busyMs > PAUSE_JUMP * this.longestTurnMs) this.pauseMs = busyMs;
    this.longestTurnMs = Math.max(this.longestTurnMs, busyMs);
  }

  /** @returns Whether that has ended it. */
  rest(busyMs: number, idleMs: number): boolean {
    return (this.strainMs -= busyMs + RELIEF * idleMs) <= 0;
  }

  /** Whether it has lasted longer than chance or a pause explains. */
  isSustained(stallMs: number): boolean {
    const pauseMs = stallMs > PAUSE_JUMP * this.longestTurnMs ? stallMs : this.pauseMs;
    const chanceMs = SUSTAINED.heavyCalls * Math.min(this.longestGapMs, SUSTAINED.heaviestMs);
    const explainedMs = SUSTAINED.ms + Math.max(chanceMs, PAUSES_TO_CATCH_UP * pauseMs);
    return this.finished >= SUSTAINED.calls && this.strainMs > explainedMs;
  }
}
