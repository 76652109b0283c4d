import { limitedTo } from '../common/call-filter.js';
import type { RuleKind } from '../kind.js';
import { LIMITS, type SystemRule, systemSchema, type ValidSystemRule } from './schema.js';
import { SystemPolicy } from './system-policy.js';

function limitsOf(rule: ValidSystemRule): string[] {
  return LIMITS.filter((limit) => (rule[limit] ?? false) !== false);
}

export const systemKind: RuleKind<'system', SystemRule, ValidSystemRule> = {
  name: 'system',
  order: 20,
  schema: systemSchema,
  hints: { resource: 'A system rule is about all inbound calls. For one resource, write a flow rule.' },
  identity: limitsOf,
  createPolicy: (rule, inbound) => new SystemPolicy(rule, inbound),
  advise: (rule) => {
    if (limitsOf(rule).length === 0) return `sets none of ${LIMITS.join(', ')}, and so does nothing.`;
    return limitedTo(rule) && 'has a limitApp, but applies to every origin. For one origin, write a flow rule.';
  },
};
