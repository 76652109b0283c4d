import { entriesOf } from '../../cluster/local-rate.js';
import { SharedSlotsPolicy, type SlotRule } from '../../cluster/shared-slots-policy.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { limitedTo } from '../common/call-filter.js';
import { fleetOf, sharedIdentityOf, slotWithoutQueue } from '../common/sharing.js';
import { keysOfConditions } from '../keys/condition.js';
import type { RuleKind } from '../kind.js';
import { createRatePolicy } from '../rate/create-rate-policy.js';
import { adviseOnRate } from '../rate/fields.js';
import { KeyConcurrencyPolicy } from './concurrency-policy.js';
import { KeySelector } from './key-selector.js';
import { KeyRatePolicy } from './rate-policy.js';
import { type ParamFlowRule, paramFlowSchema, type ValidParamFlowRule } from './schema.js';
import { intervalOf, isVariable, sourcesOf } from './variable-fields.js';
import { VariableRatePolicy } from './variable-rate-policy.js';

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
  if (rule.total) return 0;
  if (rule.resets || rule.intervalFrom || rule.blockForFrom) return Infinity;
  if ([...(rule.countFrom ? [] : [rule]), ...rule.paramFlowItemList].some(({ count }) => count === 0)) return Infinity;
  return rule.grade === 'qps' ? Math.max(rule.durationInSec, rule.blockForSec ?? 0) * 1000 : 0;
}

function createConcurrencyPolicy(rule: ValidParamFlowRule, resource: Resource, previous: Policy | undefined): Policy {
  const fleet = fleetOf('paramFlow', rule, resource);
  if (fleet === undefined) return new KeyConcurrencyPolicy(rule, resource, previous);
  const selector = new KeySelector(rule, resource);
  const slots: SlotRule = {
    kind: 'paramFlow',
    identity: sharedIdentityOf('paramFlow', rule, paramFlowKind.identity(rule)),
    keysOf: (attempt) => Array.from(entriesOf(selector.keysOf(attempt)), ([key]) => key),
    slotOf: (key) => slotWithoutQueue(key, selector.limits?.get(key!) ?? rule.count),
    status: () => 429,
    update: (policy) => selector.filter?.update(policy),
  };
  return new SharedSlotsPolicy(rule, resource, fleet, slots, previous);
}

export const paramFlowKind: RuleKind<'paramFlow', ParamFlowRule, ValidParamFlowRule> = {
  name: 'paramFlow',
  order: 30,
  schema: paramFlowSchema,
  hints: { intervalSec: IN_SECONDS, statIntervalMs: IN_SECONDS, ttl: IN_SECONDS, limit: 'Use count.' },
  identity: (rule) => [
    rule.grade === 'qps' && intervalOf(rule),
    rule.paramIdx,
    rule.paramPath,
    rule.when,
    limitedTo(rule),
    rule.group,
  ],
  lineage: (rule) => [rule.grade, rule.paramIdx, rule.paramPath, limitedTo(rule)],
  condition: (rule) => rule.when,
  needs: (rule) => ({
    keys: [
      { ...rule, listed: rule.paramFlowItemList.map(({ object }) => object) },
      ...keysOfConditions(rule.when),
      ...sourcesOf(rule),
    ],
    origin: limitedTo(rule) !== undefined,
    callerWaitMs: longestWaitMs(rule),
    beforeGuards: rule.grade === 'qps' && !rule.afterGuards,
  }),
  createPolicy: (rule, resource, previous) =>
    rule.grade === 'qps'
      ? createRatePolicy(paramFlowKind, isVariable(rule) ? VariableRatePolicy : KeyRatePolicy, rule, resource, previous)
      : createConcurrencyPolicy(rule, resource, previous),
  advise: (rule) =>
    rule.count > 0 && rule.count < 1 && rule.controlBehavior !== 'token-bucket'
      ? `has count ${rule.count}, which is rounded down to 0. Raise durationInSec instead.`
      : (adviseOnRate(rule) ?? adviseOnSeconds(rule)),
};
