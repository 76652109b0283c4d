const MIN_CALLS = 16;
const MAX_CALLS = 500;
/** The standard error of the mean latency, as a share of it, at which a round has seen enough. */
const PRECISION = 0.05;
/** A shorter round would miss the slow calls, and measure throughput by a single batch. */
const MIN_LATENCIES = 3;
/** What a lost call counts as, in mean latencies. Its real time would let one hung call outweigh a hundred others. */
const LOST_CALL_WEIGHT = 3;

/** The calls that ended while one concurrency limit was in force. The noisier they are, the more it takes. */
export class LatencyRound {
  peakActive = 0;
  private answered = 0;
  private lost = 0;
  private sumMs = 0;
  private sumOfSquares = 0;
  private lostSumMs = 0;
  private activeMs = 0;
  private lastAt: number;

  constructor(readonly startsAt: number) {
    this.lastAt = startsAt;
  }

  add(latencyMs: number, isLost: boolean, active: number, now: number): void {
    this.activeMs += active * (now - this.lastAt);
    this.lastAt = now;
    if (active > this.peakActive) this.peakActive = active;
    if (isLost) {
      this.lost++;
      this.lostSumMs += latencyMs;
    } else {
      this.answered++;
      this.sumMs += latencyMs;
      this.sumOfSquares += latencyMs * latencyMs;
    }
  }

  get isComplete(): boolean {
    const { answered, sumMs } = this;
    const calls = answered + this.lost;
    if (calls < MIN_CALLS || this.elapsedMs <= MIN_LATENCIES * this.latencyMs) return false;
    if (calls >= MAX_CALLS || this.isMostlyLost || sumMs === 0) return true;
    return this.sumOfSquares / (sumMs * sumMs) - 1 / answered <= PRECISION * PRECISION;
  }

  get isMostlyLost(): boolean {
    return this.lost > this.answered;
  }

  get latencyMs(): number {
    const { answered, lost, sumMs, lostSumMs } = this;
    const lostMs = this.isMostlyLost ? lostSumMs : Math.min(lostSumMs, (lost * LOST_CALL_WEIGHT * sumMs) / answered);
    return (sumMs + lostMs) / (answered + lost);
  }

  /** The mean number of slots taken. */
  get active(): number {
    return this.activeMs / this.elapsedMs;
  }

  /** Those of `active` whose calls came to an end, by Little's law. The rest are held by calls that hang. */
  get moving(): number {
    return Math.min(this.active, (this.sumMs + this.lostSumMs) / this.elapsedMs);
  }

  private get elapsedMs(): number {
    return this.lastAt - this.startsAt;
  }
}
