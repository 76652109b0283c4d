import { SharedSlotsPolicy, type SlotRule } from '../../cluster/shared-slots-policy.js';
import { NOT_APPLICABLE } from '../../kernel/request-view.js';
import { fleetOf, sharedIdentityOf } from '../common/sharing.js';
import { hasKey, KeyReader, tableKeyOf } from '../keys/key-reader.js';
import type { RuleKind } from '../kind.js';
import { Queue, queueLimitsOf } from './queue.js';
import { type BulkheadRule, bulkheadSchema, type ValidBulkheadRule } from './schema.js';
import { Semaphore } from './semaphore.js';

export const bulkheadKind: RuleKind<'bulkhead', BulkheadRule, ValidBulkheadRule> = {
  name: 'bulkhead',
  order: 60,
  schema: bulkheadSchema,
  identity: (rule) => [rule.paramIdx, rule.paramPath],
  needs: (rule) => ({ keys: [rule] }),
  createPolicy(rule, resource, previous) {
    const fleet = fleetOf('bulkhead', rule, resource);
    if (fleet !== undefined) return new SharedSlotsPolicy(rule, resource, fleet, sharedSlotsOf(rule), previous);
    return new (rule.type === 'queue' ? Queue : Semaphore)(rule, resource, previous);
  },
};

function sharedSlotsOf(rule: ValidBulkheadRule): SlotRule {
  const queue = rule.type === 'queue' ? queueLimitsOf(rule) : { maxQueued: 0, maxWaitMs: 0 };
  const reader = hasKey(rule) ? new KeyReader(rule) : undefined;
  return {
    kind: 'bulkhead',
    identity: sharedIdentityOf('bulkhead', rule, bulkheadKind.identity(rule)),
    keysOf(attempt) {
      const value = reader === undefined ? NOT_APPLICABLE : reader.read(attempt);
      // Its key's first, so that a busy key's calls hold none of the total while they wait.
      return value === NOT_APPLICABLE ? [undefined] : [tableKeyOf(value), undefined];
    },
    slotOf: (key) => ({
      key,
      limit: (key === undefined ? rule.maxConcurrent : rule.maxConcurrentPerKey) as number,
      ...queue,
    }),
  };
}
