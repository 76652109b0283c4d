import { isTimeZone, type Resets } from '../../algorithms/rate/calendar.js';
import { type Duration, DURATION, durationMs, TIME_SPAN } from '../../kernel/util/duration.js';
import {
  BOOLEAN,
  checkOptions,
  checkTogether,
  type Expectation,
  numberFrom,
  oneOf,
  type OptionSpec,
  TEXT,
} from '../../kernel/util/options.js';
import { isThenable } from '../../kernel/util/promises.js';
import type { KeySource } from '../../policies/keys/key-reader.js';
import type { LookupFunction } from './lookups.js';
import { isSource, type KeyOption, orSource, type Source, SOURCE, type Translation } from './translation.js';

const ALGORITHMS = ['sliding-window', 'fixed-window', 'token-bucket', 'leaky-bucket'] as const;

/** The options that `@RateLimit` and `sentinel.consume` have in common. */
export interface LimitSettings {
  /** Counts by the calendar, in the place of `per`. A week starts on Monday. */
  resets?: Resets;
  /** The calendar's time zone, such as `'Europe/Paris'`. Default `'UTC'`. */
  timeZone?: string;
  /** How long a call may wait for its turn before it is refused. Default 0. */
  wait?: Duration;
  /** Default `'sliding-window'`. */
  algorithm?: (typeof ALGORITHMS)[number];
  /** Whether the limit holds across all instances. Default: whether there is a store. */
  shared?: boolean;
  /** Reports what it would refuse, and refuses nothing. */
  dryRun?: boolean;
}

/** The options of `@RateLimit`, each by itself. */
export interface RateLimitFields extends LimitSettings {
  /** The calls that are allowed in each interval. `Infinity` exempts a call. */
  limit: number | Source<number | bigint | string>;
  /** The limit of a call whose own cannot be looked up. Without it, such a call fails. */
  defaultLimit?: number;
  /** The interval. */
  per?: Duration | Source<Duration>;
  /** What is counted apart. Default: `'ip'` on an HTTP or GraphQL handler, and else nothing, as with `false`. */
  key?: KeyOption | false;
  /** What a call costs. Default 1. */
  cost?: number | Source<number>;
  /** Limits with one name and interval share one allowance, on any routes and methods. */
  name?: string;
  /** Locks a key that is over its limit out for this long. */
  blockFor?: Duration | Source<Duration>;
  /** Calls for which this is true are neither counted nor limited. */
  skipIf?: Source<unknown>;
}

/** What `@RateLimit` takes. It needs either `per` or `resets`. */
export type RateLimitOptions = RateLimitFields &
  ({ per: RateLimitFields['per'] & {}; resets?: never } | { resets: Resets; per?: never });

export const LIMIT_SETTINGS: OptionSpec<LimitSettings> = {
  resets: oneOf('daily', 'weekly', 'monthly'),
  timeZone: [isTimeZone, "a time zone, such as 'Europe/Paris'"],
  wait: DURATION,
  algorithm: oneOf(...ALGORITHMS),
  shared: BOOLEAN,
  dryRun: BOOLEAN,
};

export const LIMIT_NUMBER: Expectation = [numberFrom(0, Infinity)[0], 'a number, 0 or more'];

const RATE_LIMIT_OPTIONS: OptionSpec<RateLimitFields> = {
  limit: orSource(LIMIT_NUMBER),
  defaultLimit: numberFrom(1),
  per: orSource(TIME_SPAN),
  key: orSource([(value) => value === false, 'false']),
  cost: orSource(numberFrom(0)),
  name: TEXT,
  blockFor: orSource(TIME_SPAN),
  skipIf: SOURCE,
  ...LIMIT_SETTINGS,
};

export function checkRateLimit(where: string, options: RateLimitFields): void {
  checkOptions(where, options, RATE_LIMIT_OPTIONS);
  const { limit, defaultLimit, per, resets, timeZone, wait, blockFor, algorithm } = options;
  const waits = durationMs(wait) > 0;
  checkTogether(where, [
    limit === undefined && 'limit is missing.',
    (per === undefined) === (resets === undefined) && "give either per, such as '1m', or resets, such as 'monthly'.",
    timeZone !== undefined && !resets && 'timeZone needs resets.',
    resets && (waits || algorithm) && 'a quota that resets has no wait and no algorithm.',
    waits &&
      blockFor !== undefined &&
      'a call that is over the limit either waits or is blocked. Keep wait or blockFor.',
    defaultLimit !== undefined && !isSource(limit) && 'defaultLimit is for a limit that is looked up.',
  ]);
}

/** The paramFlow rule that the options stand for. */
export function rateRuleOf(where: string, options: RateLimitFields, translation: Translation): object {
  const { limit, per, cost, blockFor, skipIf, algorithm, key = translation.defaultKey } = options;
  const from = (option: string, value: unknown): KeySource | undefined => translation.sourceOf(where, option, value);
  const seconds = (value: unknown): number | undefined => durationMs(value) / 1000 || undefined;
  const skipped = from('skipIf', typeof skipIf === 'function' ? asBoolean(skipIf) : skipIf);
  return {
    ...(from('key', key) ?? { total: true }),
    count: typeof limit === 'number' ? limit : (options.defaultLimit ?? 0),
    countFrom: from('limit', limit),
    durationInSec: seconds(per),
    intervalFrom: from('per', per),
    resets: options.resets,
    timeZone: options.timeZone,
    cost: typeof cost === 'number' ? cost : undefined,
    costFrom: from('cost', cost),
    blockForSec: seconds(blockFor),
    blockForFrom: from('blockFor', blockFor),
    when: skipped && { ...skipped, notIn: [true, 1] },
    group: options.name,
    controlBehavior: algorithm,
    [algorithm?.endsWith('-bucket') ? 'maxQueueingTimeMs' : 'maxWaitMs']: durationMs(options.wait) || undefined,
    clusterMode: options.shared ?? translation.hasStore,
    dryRun: options.dryRun,
  };
}

function asBoolean(read: LookupFunction): LookupFunction {
  return function (...args) {
    const result = read.apply(this, args);
    return isThenable(result) ? result.then(Boolean) : Boolean(result);
  };
}
