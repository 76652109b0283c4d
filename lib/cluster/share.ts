import type { Behavior } from '../algorithms/rate/create-limiter.js';
import type { BaseRule } from '../kernel/policy.js';

/** The fields of `flow` and `paramFlow` rules that matter to sharing. */
export interface SharedRule extends BaseRule {
  count: number;
  controlBehavior: Behavior;
  burstCount: number;
  capacity?: number;
  maxKeys: number;
  blockForSec?: number;
  paramFlowItemList?: { count: number }[];
  clusterConfig?: { thresholdType?: 'per-instance' | 'total' };
}

export function totalOf(rule: SharedRule, instances: number): SharedRule {
  return isPerInstance(rule) ? scaled(rule, (count) => count * instances) : rule;
}

export function localShareOf(rule: SharedRule, instances: number): SharedRule {
  return isPerInstance(rule) ? rule : scaled(rule, (count) => count / instances);
}

function isPerInstance(rule: SharedRule): boolean {
  return rule.clusterConfig?.thresholdType === 'per-instance';
}

function scaled(rule: SharedRule, scale: (count: number) => number): SharedRule {
  const { controlBehavior, capacity, paramFlowItemList } = rule;
  // 5 logins a minute over 12 instances must not round down to none.
  const atLeastOne = (count: number): number => Math.max(Math.min(count, 1), scale(count));
  const takesFractions =
    controlBehavior === 'token-bucket' || (controlBehavior === 'leaky-bucket' && !paramFlowItemList);
  const rate = takesFractions ? scale : atLeastOne;
  return {
    ...rule,
    count: rate(rule.count),
    burstCount: scale(rule.burstCount),
    capacity: capacity && atLeastOne(capacity),
    paramFlowItemList: paramFlowItemList?.map((item) => ({ ...item, count: rate(item.count) })),
  };
}
