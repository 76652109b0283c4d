import { bucketStartMs } from '../kernel/stats/histogram.js';
import type { Totals } from '../kernel/stats/totals.js';
import type { Observe } from './metric.js';

/** The edges of the engine's own buckets that lie nearest the usual bounds, so that no count is an estimate. */
const BOUNDS_MS = [1, 5, 10, 24, 48, 96, 256, 512, 1024, 2560, 5120, 10_240, Infinity];
const LAST_BUCKET = 256;

const BOUNDS = BOUNDS_MS.map((boundMs) => {
  let end = 0;
  while (end < LAST_BUCKET && bucketStartMs(end) < boundMs) end++;
  return { end, labels: { le: boundMs === Infinity ? '+Inf' : String(boundMs / 1000) } };
});

export function observeLatency({ latency, latencySumMs }: Totals, observe: Observe): void {
  let count = 0;
  let bucket = 0;
  for (const { end, labels } of BOUNDS) {
    for (; bucket < end && bucket < latency.length; bucket++) count += latency[bucket];
    observe(count, labels, 'bucket');
  }
  observe(latencySumMs / 1000, undefined, 'sum');
  observe(count, undefined, 'count');
}
