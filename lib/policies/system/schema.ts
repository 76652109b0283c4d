import type * as z from 'zod/mini';
import {
  commonFields,
  flag,
  group,
  label,
  mapped,
  number,
  optional,
  sampleCount,
  WITHOUT_EFFECT,
} from '../common/fields.js';

export const LIMITS = [
  'adaptive',
  'qps',
  'maxThread',
  'avgRt',
  'highestSystemLoad',
  'highestCpuUsage',
  'maxEventLoopDelayMs',
] as const;

export const systemSchema = mapped(
  group({
    ...commonFields,
    adaptive: optional(
      flag,
      'Shed the calls that the event loop has no room for, lowest priority first. Default false.',
    ),
    qps: optional(number({}), 'The most inbound calls a second.'),
    maxThread: optional(number({ whole: true }), 'The most inbound calls at once.'),
    avgRt: optional(number({ whole: true }), "The highest mean latency of the last second's inbound calls, in ms."),
    highestSystemLoad: optional(number({}), "The host's one-minute load above which calls may not pile up."),
    highestCpuUsage: optional(
      number({ max: 1, hint: 'For 80%, write 0.8.' }),
      'The highest share, from 0 to 1, of the CPU that the process can use.',
    ),
    maxEventLoopDelayMs: optional(number({}), 'The longest that the event loop may lag, in ms.'),
    sampleCount,
    limitApp: optional(label, WITHOUT_EFFECT),
  }),
  // Sentinel writes -1 for a limit that is not set.
  (rule) =>
    Object.fromEntries(
      Object.entries(rule).filter(([, value]) => !(typeof value === 'number' && value < 0)),
    ) as typeof rule,
);

/** Limits on all inbound calls together. */
export type SystemRule = z.input<typeof systemSchema>;
/** A `system` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidSystemRule = z.output<typeof systemSchema>;
