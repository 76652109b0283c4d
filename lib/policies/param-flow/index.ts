import { limitedTo } from '../common/call-filter.js';
import { keysOfConditions } from '../keys/condition.js';
import type { RuleKind } from '../kind.js';
import { createRatePolicy } from '../rate/create-rate-policy.js';
import { adviseOnRate } from '../rate/fields.js';
import { KeyConcurrencyPolicy } from './concurrency-policy.js';
import { KeyRatePolicy } from './rate-policy.js';
import { type ParamFlowRule, paramFlowSchema, type ValidParamFlowRule } from './schema.js';

const IN_SECONDS = 'Use durationInSec.';

/** Whole thousands look like milliseconds, unless they are whole days, or whole hours of one. */
function adviseOnSeconds(rule: ValidParamFlowRule): string | undefined {
  for (const field of ['durationInSec', 'blockForSec'] as const) {
    const seconds = rule[field] ?? 0;
    if (seconds % 1000 !== 0 || seconds % (seconds < 86_400 ? 3600 : 86_400) === 0) continue;
    return `has ${field} ${seconds}, which is in seconds, not milliseconds.`;
  }
  return undefined;
}

function longestWaitMs(rule: ValidParamFlowRule): number {
  if ([rule, ...rule.paramFlowItemList].some(({ count }) => count === 0)) return Infinity;
  return rule.grade === 'qps' ? Math.max(rule.durationInSec, rule.blockForSec ?? 0) * 1000 : 0;
}

export const paramFlowKind: RuleKind<'paramFlow', ParamFlowRule, ValidParamFlowRule> = {
  name: 'paramFlow',
  order: 30,
  schema: paramFlowSchema,
  hints: { intervalSec: IN_SECONDS, statIntervalMs: IN_SECONDS, ttl: IN_SECONDS, limit: 'Use count.' },
  identity: (rule) => [
    rule.grade === 'qps' && rule.durationInSec,
    rule.paramIdx,
    rule.paramPath,
    rule.when,
    limitedTo(rule),
  ],
  lineage: (rule) => [rule.grade, rule.paramIdx, rule.paramPath, limitedTo(rule)],
  condition: (rule) => rule.when,
  needs: (rule) => ({
    keys: [{ ...rule, listed: rule.paramFlowItemList.map(({ object }) => object) }, ...keysOfConditions(rule.when)],
    origin: limitedTo(rule) !== undefined,
    callerWaitMs: longestWaitMs(rule),
    beforeGuards: rule.grade === 'qps' && !rule.afterGuards,
  }),
  createPolicy: (rule, resource, previous) =>
    rule.grade === 'qps'
      ? createRatePolicy(paramFlowKind, KeyRatePolicy, rule, resource, previous)
      : new KeyConcurrencyPolicy(rule, resource, previous),
  advise: (rule) =>
    rule.count > 0 && rule.count < 1 && rule.controlBehavior !== 'token-bucket'
      ? `has count ${rule.count}, which is rounded down to 0. Raise durationInSec instead.`
      : (adviseOnRate(rule) ?? adviseOnSeconds(rule)),
};
