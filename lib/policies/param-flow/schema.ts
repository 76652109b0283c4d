import type * as z from 'zod/mini';
import {
  choice,
  crossCheck,
  defaulted,
  flag,
  group,
  label,
  list,
  mapped,
  number,
  optional,
  resourceFields,
  WHOSE_CALLS,
} from '../common/fields.js';
import { checkKeySource, hasKey, keyFields } from '../keys/key-reader.js';
import { BEHAVIOR_CODES, behaviorOf, checkRate, rateFields } from '../rate/fields.js';
import { itemSchema } from './item.js';
import { checkVariableFields, variableFields } from './variable-fields.js';

export const paramFlowSchema = mapped(
  group({
    ...resourceFields,
    ...keyFields,
    total: optional(flag, 'Whether all calls share one allowance, and so need no key. Default false.'),
    ...rateFields,
    maxQueueingTimeMs: defaulted(number({ min: 0 }), 0, 'The longest wait for a turn, in ms.'),
    durationInSec: defaulted(number({ min: 0.001 }), 1, 'The interval that count is for, in seconds.'),
    controlBehavior: defaulted(
      choice({ ...BEHAVIOR_CODES, 'stepped-bucket': undefined }),
      'sliding-window',
      'The algorithm.',
    ),
    paramFlowItemList: defaulted(list(itemSchema), [], 'Values that have a limit of their own.'),
    onMissing: defaulted(
      choice({ share: undefined, skip: undefined }),
      'share',
      'Whether calls whose path yields no scalar share one key, or pass.',
    ),
    blockForSec: optional(number({ above: 0 }), 'Seconds for which a key that is over its limit is locked out.'),
    ...variableFields,
    limitApp: optional(label, WHOSE_CALLS),
  }).check(
    crossCheck((rule, complain) => {
      checkRate(rule, complain);
      checkKeySource(rule, complain);
      checkVariableFields(rule, complain);
      if (!hasKey(rule) && !rule.total) complain('paramIdx', 'it or paramPath must say where the key is');
      if (rule.total && (hasKey(rule) || rule.paramFlowItemList.length > 0)) {
        complain('total', 'a total has no keys. Remove paramIdx, paramPath and paramFlowItemList');
      }
      if (rule.blockForSec !== undefined && rule.grade === 'concurrency') {
        complain('blockForSec', "only a rate can lock a key out. Use the grade 'qps'");
      }
    }),
  ),
  (rule) => Object.assign(rule, { controlBehavior: behaviorOf(rule) }),
);

/** A per-key limit: one for each value of an argument or of a field of the request. */
export type ParamFlowRule = z.input<typeof paramFlowSchema>;
/** A `paramFlow` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidParamFlowRule = z.output<typeof paramFlowSchema>;
