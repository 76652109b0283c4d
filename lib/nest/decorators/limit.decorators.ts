import type { RateLimitOptions } from '../../core/plain/rate-limit.js';
import { type KeyOption, SOURCE, type Translation } from '../../core/plain/translation.js';
import { type Duration, durationMs, TIME_SPAN } from '../../kernel/util/duration.js';
import {
  BOOLEAN,
  checkOptions,
  checkTogether,
  type Expectation,
  type OptionSpec,
  wholeFrom,
} from '../../kernel/util/options.js';
import { rateLimitUse } from '../methods/plain-uses.js';
import type { ResourceDecorator } from './handler-types.js';
import { plainDecorator } from './plain-decorator.js';

/** What `@Bulkhead` takes. */
export interface BulkheadOptions {
  /** The most calls that may run at once, or `'adaptive'` to find that from their latency. */
  maxConcurrent: number | 'adaptive';
  /** The most calls that may wait for a slot. It may be `Infinity`. Default 0. */
  maxQueued?: number;
  /** The longest that a call may wait. It may be `Infinity`. Default `'1s'`. */
  maxWait?: Duration;
  /** What `maxConcurrentPerKey` is counted by. */
  key?: KeyOption;
  /** The most calls at once for one key. */
  maxConcurrentPerKey?: number;
  /** Whether the limits hold across all instances. Default false. */
  shared?: boolean;
}

const BULKHEAD_OPTIONS: OptionSpec<BulkheadOptions> = {
  maxConcurrent: [(value) => value === 'adaptive' || wholeFrom(0)[0](value), "a whole number, or 'adaptive'"],
  maxQueued: orInfinity(wholeFrom(0)),
  maxWait: orInfinity(TIME_SPAN),
  key: SOURCE,
  maxConcurrentPerKey: wholeFrom(1),
  shared: BOOLEAN,
};

/** Rules are JSON, which has no Infinity. */
const bounded = (value: number): number => Math.min(value, Number.MAX_SAFE_INTEGER);

function orInfinity([accepts, wanted]: Expectation): Expectation {
  return [(value) => value === Infinity || accepts(value), `${wanted}, or Infinity`];
}

/** Allows so many calls in an interval, for each key. It may be repeated, and a call is then charged to all or none. */
export function RateLimit(options: RateLimitOptions): ResourceDecorator {
  return plainDecorator('RateLimit', (where) => rateLimitUse(where, options));
}

/** Bounds how many calls run at once, and how many wait. */
export function Bulkhead(options: BulkheadOptions): ResourceDecorator {
  return plainDecorator('Bulkhead', (where) => {
    checkOptions(where, options, BULKHEAD_OPTIONS);
    const { maxConcurrent, maxQueued = 0, maxWait, key, maxConcurrentPerKey, shared } = options;
    checkTogether(where, [
      maxConcurrent === undefined && 'maxConcurrent is missing.',
      maxWait !== undefined && maxQueued === 0 && 'maxWait needs maxQueued, since no call waits by default.',
      (key === undefined) !== (maxConcurrentPerKey === undefined) && 'key and maxConcurrentPerKey go together.',
      shared && maxConcurrent === 'adaptive' && 'an adaptive limit belongs to one instance, and cannot be shared.',
    ]);
    const translate = (into: Translation): void => {
      const maxWaitMs = bounded(durationMs(maxWait)) || undefined;
      const queue = { type: 'queue', maxQueued: bounded(maxQueued), maxWaitMs, maxConcurrentPerKey };
      const more = maxQueued > 0 || key ? { ...queue, ...into.sourceOf(where, 'key', key) } : {};
      into.add('bulkhead', { maxConcurrent, clusterMode: shared, ...more });
    };
    return { decorator: 'Bulkhead', translate };
  });
}
