import type * as z from 'zod/mini';
import { crossCheck, described, group, number, policyFields } from '../common/fields.js';

export const timeoutSchema = group({
  ...policyFields,
  timeoutMs: described(number({ above: 0 }), 'The longest that one attempt may run, in ms. Waiting does not count.'),
}).check(crossCheck());

/** Fails an attempt that runs too long, and aborts its signal. */
export type TimeoutRule = z.input<typeof timeoutSchema>;
/** A `timeout` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidTimeoutRule = z.output<typeof timeoutSchema>;
