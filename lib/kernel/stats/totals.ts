import type { BlockKind } from '../errors/exceptions.js';
import { addInto, type Histogram } from './histogram.js';

type ByKind = Partial<Record<BlockKind, number>>;

/** Counts that only ever grow, as exporters need them. */
export class Totals {
  succeeded = 0;
  failed = 0;
  cancelled = 0;
  retries = 0;
  retriesDenied = 0;
  dropped = 0;
  fallbacks = 0;
  latencySumMs = 0;
  readonly latency: Histogram = [];
  readonly blocked: ByKind = {};
  readonly wouldBlock: ByKind = {};

  addRefusals(kind: BlockKind, blocked: number, wouldBlock: number): void {
    if (blocked > 0) this.blocked[kind] = (this.blocked[kind] ?? 0) + blocked;
    if (wouldBlock > 0) this.wouldBlock[kind] = (this.wouldBlock[kind] ?? 0) + wouldBlock;
  }

  addCounts(other: Omit<Totals, 'latency' | 'blocked' | 'wouldBlock' | `add${string}`>): void {
    this.succeeded += other.succeeded;
    this.failed += other.failed;
    this.cancelled += other.cancelled;
    this.retries += other.retries;
    this.retriesDenied += other.retriesDenied;
    this.dropped += other.dropped;
    this.fallbacks += other.fallbacks;
    this.latencySumMs += other.latencySumMs;
  }

  add(other: Totals): void {
    this.addCounts(other);
    addInto(this.latency, other.latency);
    for (const [kind, count] of Object.entries(other.blocked)) this.addRefusals(kind as BlockKind, count, 0);
    for (const [kind, count] of Object.entries(other.wouldBlock)) this.addRefusals(kind as BlockKind, 0, count);
  }
}
