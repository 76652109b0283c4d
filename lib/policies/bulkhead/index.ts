import type { RuleKind } from '../kind.js';
import { Queue } from './queue.js';
import { type BulkheadRule, bulkheadSchema, type ValidBulkheadRule } from './schema.js';
import { Semaphore } from './semaphore.js';

export const bulkheadKind: RuleKind<'bulkhead', BulkheadRule, ValidBulkheadRule> = {
  name: 'bulkhead',
  order: 60,
  schema: bulkheadSchema,
  identity: (rule) => [rule.paramIdx, rule.paramPath],
  needs: (rule) => ({ keys: [rule] }),
  createPolicy: (rule, resource, previous) => new (rule.type === 'queue' ? Queue : Semaphore)(rule, resource, previous),
};
