const UNITS_PER_MS = 128;
const STEP_BITS = 3;
const STEPS = 1 << STEP_BITS;
const MAX_UNITS = 2 ** 30;

/** Counts of latencies, in buckets that are an eighth of a doubling wide. As long as the slowest call needs. */
export type Histogram = number[];

export function addLatency(histogram: Histogram, latencyMs: number, calls = 1): void {
  const units = Math.min(latencyMs * UNITS_PER_MS, MAX_UNITS) | 0;
  const shift = 31 - STEP_BITS - Math.clz32(units | STEPS);
  const bucket = (shift << STEP_BITS) + (units >> shift);
  if (histogram.length <= bucket) lengthen(histogram, bucket);
  histogram[bucket] += calls;
}

function lengthen(histogram: Histogram, lastBucket: number): void {
  while (histogram.length <= lastBucket) histogram.push(0);
}

export function bucketStartMs(bucket: number): number {
  const shift = Math.max(0, (bucket >> STEP_BITS) - 1);
  return ((bucket - (shift << STEP_BITS)) * 2 ** shift) / UNITS_PER_MS;
}

export function addInto(sum: Histogram, part: Histogram): Histogram {
  while (sum.length < part.length) sum.push(0);
  for (let bucket = 0; bucket < part.length; bucket++) sum[bucket] += part[bucket];
  return sum;
}

export function merged(first: Histogram, second: Histogram): Histogram {
  return first.length < second.length ? addInto(second.slice(), first) : addInto(first.slice(), second);
}

/** The middle of the bucket that holds the quantile, so within about 6% of it. 0 if nothing was counted. */
export function quantileMs(histogram: Histogram, quantile: number): number {
  let rank = Math.ceil(quantile * histogram.reduce((sum, count) => sum + count, 0));
  const bucket = histogram.findIndex((count) => (rank -= count) <= 0);
  return bucket <= 0 ? 0 : (bucketStartMs(bucket) + bucketStartMs(bucket + 1)) / 2;
}
