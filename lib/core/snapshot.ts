import type { BreakerState } from '../kernel/runtime/events.js';
import type { Resource } from '../kernel/runtime/resource.js';
import { quantileMs } from '../kernel/stats/histogram.js';
import type { Counts, RuleRefusals } from '../kernel/stats/resource-stats.js';
import { concurrencyLimitOf } from '../policies/bulkhead/bulkhead.js';
import { breakerStateOf } from '../policies/degrade/breaker.js';

/** What has been counted about a resource. Totals count calls, whatever each cost. */
export interface ResourceSnapshot extends Counts {
  /** Admitted calls that ended as neither success nor failure: cancelled, or refused by a resource that they called. */
  cancelled: number;
  /** Calls that a dry run would have refused. */
  wouldBlock: number;
  /** The refusals of each rule in force that has made any. */
  blockedByRule: RuleRefusals[];
  /** Repeats that a retry rule granted. */
  retries: number;
  /** Repeats that its budget denied. */
  retriesDenied: number;
  /** Events that were given up without being handled. */
  dropped: number;
  /** Bodies that are running. */
  active: number;
  /** Those of `active` that still hold their slot after a timeout or their caller's leaving. */
  overdue: number;
  /** Calls that are waiting for their turn. */
  queued: number;
  /** The lowest limit that a bulkhead is enforcing now, if there is one. */
  maxConcurrent: number | undefined;
  /** The worst state among the resource's breakers. `'closed'` if it has none. */
  breaker: BreakerState;
  /** The counts of the last whole second. */
  rates: Counts;
  /** Over the last 10 to 20 seconds, to within about 6%. Time spent waiting is not included. */
  latencyMs: { p50: number; p90: number; p99: number };
}

export function snapshotOf(resource: Resource): ResourceSnapshot {
  const { stats, scope, policies, clock } = resource;
  const now = clock.now();
  const { passed, blocked, succeeded, failed, cancelled, wouldBlock, overdue, queued } = stats;
  const latency = stats.recentLatency(now);
  return {
    passed,
    blocked,
    succeeded,
    failed,
    cancelled,
    wouldBlock,
    blockedByRule: Array.from(stats.byRule?.values() ?? [], (refusals) => ({ ...refusals })),
    retries: stats.retries,
    retriesDenied: stats.retriesDenied,
    dropped: stats.dropped,
    active: scope.active,
    overdue,
    queued,
    maxConcurrent: concurrencyLimitOf(resource),
    breaker: breakerStateOf(policies, now),
    rates: stats.rates(now),
    latencyMs: { p50: quantileMs(latency, 0.5), p90: quantileMs(latency, 0.9), p99: quantileMs(latency, 0.99) },
  };
}
