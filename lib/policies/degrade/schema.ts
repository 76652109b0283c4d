import type * as z from 'zod/mini';
import {
  buckets,
  choice,
  crossCheck,
  defaulted,
  described,
  flag,
  group,
  label,
  number,
  optional,
  resourceFields,
  WHOSE_CALLS,
} from '../common/fields.js';

const AS_RATIO = 'For 50%, write 0.5.';

export const degradeSchema = group({
  ...resourceFields,
  grade: defaulted(
    choice({ 'slow-ratio': 0, 'error-ratio': 1, 'error-count': 2 }),
    'slow-ratio',
    'What opens the breaker.',
  ),
  count: described(
    number({ min: 0 }),
    'By grade: the slowest acceptable latency in ms, a ratio, or a number of errors.',
  ),
  timeWindow: described(
    number({ above: 0, hint: 'It is the seconds for which the breaker stays open.' }),
    'Seconds for which the breaker stays open.',
  ),
  minRequestAmount: defaulted(number({ above: 0, whole: true }), 5, 'Fewer calls than this never open it.'),
  statIntervalMs: defaulted(number({ above: 0, whole: true }), 1000, 'How far back it looks, in ms.'),
  slowRatioThreshold: defaulted(
    number({ min: 0, max: 1, hint: AS_RATIO }),
    1,
    'The share of slow calls to exceed, from 0 to 1.',
  ),
  sampleCount: defaulted(buckets, 10, 'The buckets that the interval slides by.'),
  lastCalls: optional(
    number({ min: 1, max: 10_000, whole: true }),
    'Judge by this many of the latest calls, in the place of statIntervalMs.',
  ),
  clusterMode: optional(flag, 'Whether it opens and closes on all instances together. Default false.'),
  limitApp: optional(label, WHOSE_CALLS),
}).check(
  crossCheck((rule, complain) => {
    if (rule.grade === 'error-ratio' && rule.count > 1) complain('count', `an error ratio is at most 1. ${AS_RATIO}`);
    const fewest = Math.max(rule.minRequestAmount, rule.grade === 'error-count' ? Math.floor(rule.count) + 1 : 0);
    if (rule.lastCalls !== undefined && rule.lastCalls < fewest) {
      complain('lastCalls', `the breaker needs ${fewest} calls to open. Raise it, or lower minRequestAmount or count`);
    }
  }),
);

/** A circuit breaker. */
export type DegradeRule = z.input<typeof degradeSchema>;
/** A `degrade` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidDegradeRule = z.output<typeof degradeSchema>;
