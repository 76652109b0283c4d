import type { RuleKind } from '../kind.js';
import { RetryPolicy } from './retry-policy.js';
import { type RetryRule, retrySchema, type ValidRetryRule } from './schema.js';

export const retryKind: RuleKind<'retry', RetryRule, ValidRetryRule> = {
  name: 'retry',
  order: 80,
  schema: retrySchema,
  hints: {
    dryRun: 'A retry refuses nothing, so it has no dry run.',
    retryIf: 'Rules are plain data. Put retryIf beside fallback, in the options of the decorator or of run.',
  },
  identity: () => [],
  needs: () => ({ repeatableBody: true }),
  createPolicy: (rule, resource, previous) => new RetryPolicy(rule, resource, previous),
};
