import type { RuleKind } from '../kind.js';
import { type TimeoutRule, timeoutSchema, type ValidTimeoutRule } from './schema.js';
import { TimeoutPolicy } from './timeout-policy.js';

export const timeoutKind: RuleKind<'timeout', TimeoutRule, ValidTimeoutRule> = {
  name: 'timeout',
  order: 70,
  schema: timeoutSchema,
  hints: { dryRun: 'A timeout refuses nothing, so it has no dry run.' },
  identity: () => [],
  createPolicy: (rule, resource) => new TimeoutPolicy(rule, resource),
};
