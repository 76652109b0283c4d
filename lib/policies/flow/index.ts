import { shortKey } from '../../algorithms/key-table.js';
import { SharedSlotsPolicy, type SlotRule } from '../../cluster/shared-slots-policy.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { fleetOf, sharedIdentityOf, slotWithoutQueue } from '../common/sharing.js';
import { keysOfConditions } from '../keys/condition.js';
import type { RuleKind } from '../kind.js';
import { createRatePolicy } from '../rate/create-rate-policy.js';
import { adviseOnRate } from '../rate/fields.js';
import { FlowConcurrencyPolicy } from './concurrency-policy.js';
import { FlowRatePolicy } from './rate-policy.js';
import { type FlowRule, flowSchema, type ValidFlowRule } from './schema.js';
import { filterOf, flowStatus } from './scope.js';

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
      : createConcurrencyPolicy(rule, resource, previous),
  advise: adviseOnRate,
};

function createConcurrencyPolicy(rule: ValidFlowRule, resource: Resource, previous: Policy | undefined): Policy {
  const fleet = fleetOf('flow', rule, resource);
  if (fleet === undefined) return new FlowConcurrencyPolicy(rule, resource, previous);
  const filter = filterOf(rule);
  const keyOf = ({ context }: Attempt): string | undefined =>
    rule.limitApp === 'other' ? shortKey(context.origin) : undefined;
  const slots: SlotRule = {
    kind: 'flow',
    identity: sharedIdentityOf('flow', rule, flowKind.identity(rule)),
    keysOf: (attempt) => (filter?.accepts(attempt) === false ? [] : [keyOf(attempt)]),
    slotOf: (key) => slotWithoutQueue(key, rule.count),
    status: (attempt) => flowStatus(rule, attempt),
    update: (policy) => filter?.update(policy),
  };
  return new SharedSlotsPolicy(rule, resource, fleet, slots, previous);
}

function isForSome(rule: ValidFlowRule): boolean {
  return rule.grade === 'qps' && (rule.limitApp !== 'default' || rule.when !== undefined);
}

function callsOf(rule: ValidFlowRule): unknown[] {
  return [rule.limitApp, rule.strategy !== 'direct' && [rule.strategy, rule.refResource]];
}
