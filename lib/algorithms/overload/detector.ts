import { CONGESTED_MS, OverloadEpisode, Tally } from './episode.js';

const CALM_TO_FORGET_MS = 250;
const MEMORY_MS = 2000;
/** Fewer calls than this say nothing about what calls cost. */
const TELLING_CALLS = 6;
/** Room for chance in the size of a batch. */
const MARGIN = { times: 1.25, calls: 10 };
const STALL_MS = 40;
/** A batch that is served this soon is no flood, however it came. */
const HARMLESS_MS = 250;
/** A turn with one task of up to this length is no queue. A longer one may be many calls that have not ended yet. */
const LONGEST_TASK_MS = 200;
const RUNAWAY = { fromMs: 200, times: 1.5, calls: 12, costRatio: 2, opaqueMs: 400 };

/** A time in which the loop read no calls, and the batch of calls that it was working on. */
interface Stall {
  ms: number;
  calls: number;
}

/**
 * Tells a flood from a burst or a pause. A flood shows in one of three ways:
 * - a stall brings in more calls than the loop can serve in as long, so that the next one will be longer still;
 * - a stall is longer than the one before, because it had that many more calls in it;
 * - the loop stays congested for longer than chance or a pause explains.
 */
export class OverloadDetector {
  private episode: OverloadEpisode | undefined = undefined;
  private calmForMs = 0;
  /** The calls served, and the time that took, while the loop was not congested. */
  private readonly calm = { calls: 0, busyMs: 1 };
  private eventAt = Infinity;
  private readonly turn = new Tally();
  /** From the first call that a turn reads to the first of the next such turn. */
  private readonly batch = new Tally();
  private batchAt = Infinity;
  private batchLimit = Infinity;
  private lastStall: Stall | undefined = undefined;
  private lastStallAt = 0;
  private largestBatch = 0;

  /**
   * @param queueMs How long this call has waited for the loop to come round.
   * @returns Whether it shows that there is a flood.
   */
  arrived(queueMs: number, now: number): boolean {
    if (this.turn.arrived === 0) this.openBatch(queueMs, now);
    this.count(1, 0, now);
    return (
      this.batch.arrived > this.batchLimit || (this.calmForMs === 0 && this.episode?.isSustained(queueMs) === true)
    );
  }

  finished(now: number): void {
    this.count(0, 1, now);
  }

  /** @param delayMs How long calls are waiting, to be read or to be accepted. */
  turned(busyMs: number, idleMs: number, delayMs: number, now: number): void {
    const { turn, calm } = this;
    this.count(0, 0, now);
    // Sleep is no part of a stall.
    this.batchAt += idleMs;
    if (delayMs <= CONGESTED_MS) {
      const kept = MEMORY_MS / (MEMORY_MS + busyMs + idleMs);
      calm.calls = calm.calls * kept + turn.finished;
      calm.busyMs = calm.busyMs * kept + busyMs;
    }
    if (delayMs - Math.min(turn.longestGapMs, LONGEST_TASK_MS) > CONGESTED_MS) {
      (this.episode ??= new OverloadEpisode()).strain(busyMs, turn);
      this.calmForMs = 0;
    } else {
      this.calmForMs += busyMs + idleMs;
      if (this.episode?.rest(busyMs, idleMs) || this.calmForMs > CALM_TO_FORGET_MS) this.episode = undefined;
    }
    turn.clear();
  }

  /** The calls that a millisecond of work has served while congested, the turn under way included. */
  callsPerMs(turnMs: number): number {
    const { finished = 0, busyMs = 0 } = this.episode ?? {};
    return Math.max(1, finished + this.turn.finished, this.lastStall?.calls ?? 0) / Math.max(1, busyMs + turnMs);
  }

  private count(arrived: number, finished: number, now: number): void {
    const gapMs = now - this.eventAt;
    this.eventAt = now;
    this.turn.add(arrived, finished, gapMs);
    this.batch.add(arrived, finished, gapMs);
  }

  private openBatch(queueMs: number, now: number): void {
    const { batch } = this;
    const ms = Math.min(queueMs, now - this.batchAt);
    this.count(0, 0, now);
    this.batchLimit = Infinity;
    // Calls that first wait for I/O do their work a few batches later.
    this.largestBatch = Math.max(this.largestBatch, batch.arrived);
    if (ms >= STALL_MS) {
      const stall = { ms, calls: Math.max(batch.finished, this.largestBatch) };
      this.batchLimit = this.isRunaway(stall) ? 0 : this.limitAfter(stall);
      this.lastStall = stall;
      this.lastStallAt = now;
      this.largestBatch = 0;
    } else if (now - this.lastStallAt > CALM_TO_FORGET_MS) {
      this.lastStall = undefined;
      this.largestBatch = batch.arrived;
    }
    this.batchAt = now;
    batch.clear();
  }

  private isRunaway({ ms, calls }: Stall): boolean {
    const { lastStall, batch } = this;
    if (lastStall === undefined || calls < RUNAWAY.calls || ms < RUNAWAY.fromMs) return false;
    const growths = [ms / lastStall.ms, calls / lastStall.calls];
    const [least, most] = [Math.min(...growths), Math.max(...growths)];
    // Calls that wait again after their work end later, and their stall looks like a few heavy calls.
    const isMadeOfCalls = batch.longestGapMs * TELLING_CALLS < ms || ms > RUNAWAY.opaqueMs;
    return isMadeOfCalls && least > RUNAWAY.times && most / least < RUNAWAY.costRatio;
  }

  /** The most calls that can have come if the loop keeps up: those it served, or could have but for a pause. */
  private limitAfter({ ms }: Stall): number {
    const { batch, calm } = this;
    if (Math.max(batch.finished, calm.calls) < TELLING_CALLS) return Infinity;
    const pauseMs = Math.min(ms, batch.longestGapMs);
    const callsPerMs = calm.calls < TELLING_CALLS ? batch.finished / (ms - pauseMs) : calm.calls / calm.busyMs;
    const served = batch.finished + pauseMs * callsPerMs;
    return Math.max(MARGIN.times * served + MARGIN.calls, (served * HARMLESS_MS) / ms);
  }
}
