import { LatencyRound } from './latency-round.js';

const INITIAL_LIMIT = 20;
const MAX_LIMIT = 10_000;
// The next three are latencies, as multiples of the unloaded one.
/** A short queue at the dependency keeps it busy. */
const TARGET = 1.5;
const HEALTHY = 1.12;
const CONGESTED = 2.2;
/** The share of the limit in use from which it is the limit, and not the traffic, that sets the concurrency. */
const LOADED = 0.75;
/** Halving the calls halves the latency of a saturated dependency. Above this share, it was not saturated. */
const STILL_FALLING = 0.59;
/** A limit that falls below this share of its height may be chasing a baseline that is out of date. */
const SINKING = 0.7;
const DEEPEST_CUT = 1 / 8;
const ROUNDS_BETWEEN_PROBES = 30;
const STALL_LATENCIES = 10;
const MIN_STALL_MS = 1000;

/**
 * Finds how many calls a dependency can take at once. Like TCP Vegas, it steers latency to a little above the unloaded
 * one. Under load that baseline cannot be seen, so like BBR it probes: it cuts the calls until latency stops falling.
 */
export class AdaptiveLimit {
  /** The calls that may run at once. */
  value = INITIAL_LIMIT;
  private max = MAX_LIMIT;
  private exact = INITIAL_LIMIT;
  private baselineMs = Infinity;
  private round: LatencyRound | undefined = undefined;
  private highest = 0;
  private roundsToProbe = 0;
  /** While probing: the round and the limit before the last cut. */
  private probe: { latencyMs: number; moving: number; limit: number; wasLost: boolean } | undefined = undefined;
  private stallsAt = Infinity;
  private stallMs = MIN_STALL_MS;

  /** `active` counts the call itself, here and below. */
  answered(latencyMs: number, active: number, now: number): void {
    this.add(latencyMs, false, active, now);
  }

  timedOut(latencyMs: number, active: number, now: number): void {
    this.add(latencyMs, true, active, now);
  }

  /** A slow failure is somebody else's timeout. A quick one says nothing of how long the work takes. */
  failed(latencyMs: number, active: number, now: number): void {
    if (latencyMs > CONGESTED * this.baselineMs) this.add(latencyMs, true, active, now);
  }

  /** A call found no slot. If hung calls have all those of a lowered limit, no sample would ever raise it again. */
  full(now: number): void {
    if (now < this.stallsAt) return;
    this.stallsAt = Infinity;
    this.set(Math.max(this.exact, this.highest, INITIAL_LIMIT));
    this.round = this.probe = undefined;
  }

  capAt(max: number): void {
    this.max = max;
    this.set(this.exact);
  }

  private add(latencyMs: number, isLost: boolean, active: number, now: number): void {
    this.stallsAt = now + Math.max(this.stallMs, 2 * latencyMs);
    const round = (this.round ??= new LatencyRound(now + latencyMs));
    if (now <= round.startsAt) return;
    round.add(latencyMs, isLost, active, now);
    if (!round.isComplete) return;
    const before = this.exact;
    if (this.probe !== undefined) this.continueProbe(round, this.probe);
    else if (round.active >= LOADED * this.value) this.steer(round);
    else this.watch(round);
    this.stallMs = Math.max(MIN_STALL_MS, STALL_LATENCIES * round.latencyMs);
    // The calls that are running still show the old limit.
    const settleMs = Math.abs(this.exact - before) > before / 10 ? 2 * round.latencyMs : 0;
    this.round = new LatencyRound(now + settleMs);
  }

  /** The limit is not what holds the traffic back, so it has no reason to fall, unless many calls have turned slow. */
  private watch(round: LatencyRound): void {
    const { latencyMs, isMostlyLost } = round;
    const isCongested = isMostlyLost || latencyMs > CONGESTED * this.baselineMs;
    if (isCongested && round.moving > INITIAL_LIMIT * LOADED) return this.cut(round);
    if (isMostlyLost) return;
    this.baselineMs = Math.min(latencyMs, this.baselineMs * 1.05);
    if (latencyMs <= TARGET * this.baselineMs) this.set(Math.max(this.exact, 2 * round.peakActive, INITIAL_LIMIT));
  }

  private steer(round: LatencyRound): void {
    const { latencyMs, moving } = round;
    if (round.isMostlyLost) return this.cut(round);
    this.baselineMs = Math.min(this.baselineMs, latencyMs);
    this.highest = Math.max(this.highest, this.exact);
    if (latencyMs <= HEALTHY * this.baselineMs) {
      // There is room, or else the baseline is too high. A probe will tell, once latency rises.
      this.roundsToProbe = 0;
      return this.set(2 * this.exact);
    }
    // Half of the way, so that one noisy round does little harm.
    const next = this.exact + (moving * ((TARGET * this.baselineMs) / latencyMs - 1)) / 2;
    const isInDoubt = latencyMs > CONGESTED * this.baselineMs || next < SINKING * this.highest;
    if (isInDoubt || --this.roundsToProbe < 0) this.cut(round);
    else this.set(next);
  }

  /** By half, or down to what the baseline says that the dependency can take. */
  private cut({ latencyMs, active, moving, isMostlyLost }: LatencyRound): void {
    this.probe = { latencyMs, moving, limit: this.exact, wasLost: isMostlyLost };
    const kept = Math.max(DEEPEST_CUT, Math.min(0.5, this.baselineMs / latencyMs));
    this.set(Math.min(active, this.value) - moving * (1 - kept));
  }

  private continueProbe(round: LatencyRound, before: NonNullable<AdaptiveLimit['probe']>): void {
    const { latencyMs } = round;
    if (round.isMostlyLost) return this.cut(round);
    // The fall is judged by the cut that was really made.
    const expected = (round.moving / before.moving) ** -Math.log2(STILL_FALLING);
    const isFalling = before.wasLost || latencyMs < before.latencyMs * Math.min(expected, 0.85);
    if (isFalling && this.value > 1) return this.cut(round);
    // A much higher baseline may come of a change in the middle of the probe, so it is checked again.
    this.roundsToProbe = latencyMs > TARGET * this.baselineMs ? 0 : ROUNDS_BETWEEN_PROBES;
    this.baselineMs = latencyMs;
    this.probe = undefined;
    const gain = before.wasLost ? 1 : (TARGET * latencyMs) / Math.max(latencyMs, before.latencyMs, Number.MIN_VALUE);
    this.set(before.limit + before.moving * (gain - 1));
    this.highest = this.exact;
  }

  private set(limit: number): void {
    this.exact = Math.min(this.max, Math.max(1, limit));
    this.value = Math.round(this.exact);
  }
}
