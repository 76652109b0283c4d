import { RING_SLOTS } from './history.js';
import { EXACT_SLOTS, MAX_LISTED_SLOTS, WindowSpec } from './hit-log.js';
import { LeakyBucket } from './leaky-bucket.js';
import type { Limiter } from './limiter.js';
import { SteppedBucket } from './stepped-bucket.js';
import { TokenBucket } from './token-bucket.js';
import { WarmUp } from './warm-up.js';
import { Window } from './window.js';

export type Behavior =
  | 'sliding-window'
  | 'fixed-window'
  | 'token-bucket'
  | 'leaky-bucket'
  | 'warm-up'
  | 'warm-up-queue'
  | 'stepped-bucket';

export interface LimiterSettings {
  controlBehavior: Behavior;
  count: number;
  intervalMs: number;
  sampleCount?: number;
  burstCount?: number;
  capacity?: number;
  maxQueueingTimeMs?: number;
  /** For a window. */
  maxWaitMs?: number;
  isWaitExclusive?: boolean;
  warmUpPeriodSec?: number;
  /** Whether there is a state for each key, which must then stay small. */
  isPerKey?: boolean;
}

export function createLimiter(settings: LimiterSettings): Limiter {
  const { controlBehavior, count, intervalMs, capacity, burstCount = 0, maxQueueingTimeMs = 0 } = settings;
  const span = new WindowSpec(intervalMs, {
    buckets: controlBehavior === 'fixed-window' ? 1 : settings.sampleCount,
    slots: settings.isPerKey && count > MAX_LISTED_SLOTS ? RING_SLOTS : EXACT_SLOTS,
    isCompact: settings.isPerKey,
  });
  const queueOptions = { maxWaitMs: maxQueueingTimeMs, isExclusive: settings.isWaitExclusive, capacity };
  const window = (rate: number): Limiter => new Window(rate, span, settings.maxWaitMs);
  const leakyBucket = (rate: number): Limiter => new LeakyBucket(intervalMs / rate, queueOptions);
  // A count of 0 refuses everything, whatever the burst.
  if (count === 0) return window(0);
  switch (controlBehavior) {
    case 'sliding-window':
    case 'fixed-window':
      return window(count);
    case 'token-bucket':
      return new TokenBucket(count / intervalMs, capacity ?? Math.max(1, count + burstCount), maxQueueingTimeMs);
    case 'leaky-bucket':
      return leakyBucket(count);
    case 'stepped-bucket':
      return new SteppedBucket(count, count + burstCount, intervalMs);
    case 'warm-up':
    case 'warm-up-queue': {
      const periodMs = settings.warmUpPeriodSec! * 1000;
      return new WarmUp(count, intervalMs, periodMs, controlBehavior === 'warm-up' ? window : leakyBucket);
    }
  }
}
