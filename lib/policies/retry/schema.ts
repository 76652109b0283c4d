import * as z from 'zod/mini';
import { crossCheck, defaulted, flag, group, mapped, number, optional, policyFields } from '../common/fields.js';

export const retrySchema = group({
  ...policyFields,
  maxAttempts: defaulted(number({ min: 1, max: 100, whole: true }), 3, 'The most attempts, the first included.'),
  backoffMs: defaulted(number({ min: 0 }), 100, 'The longest first pause, in ms. It doubles with each attempt.'),
  maxBackoffMs: defaulted(number({ min: 0 }), 30_000, 'The longest pause, in ms. A longer Retry-After ends retries.'),
  idempotent: defaulted(flag, false, 'Whether an attempt that timed out, and may still be running, is repeated.'),
  budget: optional(
    z.union([number({ min: 0 }), z.literal(false), mapped(z.literal('false'), () => false as const)], {
      error: 'must be a share of the calls, such as 0.2, or false',
    }),
    'The retries allowed for each call, beyond a floor of 10, or false for no limit. Default 0.2.',
  ),
}).check(crossCheck());

/** Repeats a failed call, within a budget. */
export type RetryRule = z.input<typeof retrySchema>;
/** A `retry` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidRetryRule = z.output<typeof retrySchema>;
