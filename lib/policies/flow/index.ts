import { keysOfConditions } from '../keys/condition.js';
import type { RuleKind } from '../kind.js';
import { createRatePolicy } from '../rate/create-rate-policy.js';
import { adviseOnRate } from '../rate/fields.js';
import { FlowConcurrencyPolicy } from './concurrency-policy.js';
import { FlowRatePolicy } from './rate-policy.js';
import { type FlowRule, flowSchema, type ValidFlowRule } from './schema.js';

const GO_DIALECT = 'It belongs to sentinel-golang, whose codes differ too.';

export const flowKind: RuleKind<'flow', FlowRule, ValidFlowRule> = {
  name: 'flow',
  order: 40,
  schema: flowSchema,
  hints: {
    intervalSec: 'Use statIntervalMs, which is in milliseconds.',
    durationInSec: 'Use statIntervalMs, which is in milliseconds.',
    paramItem: 'It belongs to a gateway rule. Write a paramFlow rule with a paramPath.',
    resourceMode: 'It belongs to a gateway rule. Name the route in resource.',
    paramIdx: 'For a per-key limit, use a paramFlow rule.',
    paramPath: 'For a per-key limit, use a paramFlow rule.',
    threshold: `${GO_DIALECT} Use count.`,
    tokenCalculateStrategy: `${GO_DIALECT} Use controlBehavior, by name.`,
  },
  identity: (rule) => [rule.grade === 'qps' && rule.statIntervalMs, ...callsOf(rule), rule.when],
  lineage: (rule) => [rule.grade, ...callsOf(rule)],
  condition: (rule) => rule.when,
  needs: (rule) => ({
    keys: keysOfConditions(rule.when),
    origin: rule.limitApp !== 'default',
    entrance: rule.strategy === 'chain',
    related: rule.strategy === 'relate' ? rule.refResource : undefined,
    callerWaitMs: isForSome(rule) ? (rule.count === 0 ? Infinity : rule.statIntervalMs) : undefined,
    beforeGuards: rule.grade === 'qps' && !rule.afterGuards,
  }),
  createPolicy: (rule, resource, previous) =>
    rule.grade === 'qps'
      ? createRatePolicy(flowKind, FlowRatePolicy, rule, resource, previous)
      : new FlowConcurrencyPolicy(rule, resource, previous),
  advise: adviseOnRate,
};

function isForSome(rule: ValidFlowRule): boolean {
  return rule.grade === 'qps' && (rule.limitApp !== 'default' || rule.when !== undefined);
}

function callsOf(rule: ValidFlowRule): unknown[] {
  return [rule.limitApp, rule.strategy !== 'direct' && [rule.strategy, rule.refResource]];
}
