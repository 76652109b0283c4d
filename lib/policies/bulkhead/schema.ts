import * as z from 'zod/mini';
import {
  choice,
  crossCheck,
  defaulted,
  described,
  flag,
  group,
  number,
  optional,
  resourceFields,
} from '../common/fields.js';
import { checkKeySource, hasKey, keyFields } from '../keys/key-reader.js';

const QUEUE_FIELDS = ['maxQueued', 'maxWaitMs', 'maxConcurrentPerKey', 'paramIdx', 'paramPath'] as const;

export const bulkheadSchema = group({
  ...resourceFields,
  maxConcurrent: described(
    z.union([number({ min: 0, whole: true, hint: "Or use 'adaptive'" }), z.literal('adaptive')], {
      error: "must be a whole number, at least 0. Or use 'adaptive'",
    }),
    "The most calls that may run at once, or 'adaptive' to find that from their latency.",
  ),
  type: defaulted(
    choice({ semaphore: undefined, queue: undefined }),
    'semaphore',
    'Whether a call is refused or waits when it is full.',
  ),
  maxQueued: optional(number({ min: 0, whole: true }), 'The most calls that may wait. Default 100.'),
  maxWaitMs: optional(number({ above: 0 }), 'The longest that a call may wait, in ms. Default 1000.'),
  maxConcurrentPerKey: optional(number({ min: 1, whole: true }), 'The most calls at once for one key.'),
  ...keyFields,
  clusterMode: optional(flag, 'Whether the limit holds across all instances. Default false.'),
}).check(
  crossCheck((rule, complain) => {
    checkKeySource(rule, complain);
    if (rule.clusterMode && rule.maxConcurrent === 'adaptive') {
      complain('clusterMode', 'an adaptive limit belongs to one instance. Give maxConcurrent a number');
    }
    if (rule.type === 'semaphore') {
      for (const field of QUEUE_FIELDS) {
        if (rule[field] !== undefined) complain(field, "only a queue has it. Add type: 'queue'");
      }
    } else if (hasKey(rule) !== (rule.maxConcurrentPerKey !== undefined)) {
      complain('maxConcurrentPerKey', 'it goes together with a key: set both it and paramIdx or paramPath, or neither');
    }
  }),
);

/** Bounds how many of a resource's calls run at once. */
export type BulkheadRule = z.input<typeof bulkheadSchema>;
/** A `bulkhead` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidBulkheadRule = z.output<typeof bulkheadSchema>;
