import { HitLog, type WindowSpec } from '../../algorithms/rate/hit-log.js';
import { RECENT } from './scope.js';

/** The mean latency of the calls that ended within a span. */
export class RecentLatency {
  private calls = new HitLog();
  /** Whole numbers: a single fraction would make V8 box the counts of every key's log. */
  private totalMicros = new HitLog();

  constructor(private readonly span: WindowSpec = RECENT) {}

  add(latencyMs: number, now: number): void {
    this.span.add(this.calls, 1, now);
    this.span.add(this.totalMicros, Math.round(latencyMs * 1000), now);
  }

  meanMs(now: number): number {
    const calls = this.span.sum(this.calls, now);
    return calls === 0 ? 0 : this.span.sum(this.totalMicros, now) / calls / 1000;
  }

  copyOver(span: WindowSpec): RecentLatency {
    const copy = new RecentLatency(span);
    span.addAll(copy.calls, this.calls);
    span.addAll(copy.totalMicros, this.totalMicros);
    return copy;
  }

  forget(): void {
    this.calls = new HitLog();
    this.totalMicros = new HitLog();
  }
}
