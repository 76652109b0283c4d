import type { Behavior } from '../algorithms/rate/create-limiter.js';
import type { BaseRule } from '../kernel/policy.js';

/** The fields of `flow` and `paramFlow` rules that matter to sharing. */
export interface SharedRule extends BaseRule {
  count: number;
  controlBehavior: Behavior;
  burstCount: number;
  capacity?: number;
  maxKeys: number;
  maxWaitMs?: number;
  group?: string;
  /** Set on the two copies by which an instance counts a shared rule. `scale` is for a limit that comes with a call. */
  share?: { role: 'total' | 'local'; fullCount: number; scale?(count: number): number };
  paramFlowItemList?: { count: number }[];
  clusterConfig?: { thresholdType?: 'per-instance' | 'total' };
}

export function totalOf(rule: SharedRule, instances: number): SharedRule {
  return copyFor('total', rule, isPerInstance(rule) ? (count) => count * instances : undefined);
}

export function localShareOf(rule: SharedRule, instances: number): SharedRule {
  return copyFor('local', rule, isPerInstance(rule) ? undefined : (count) => count / instances);
}

function isPerInstance(rule: SharedRule): boolean {
  return rule.clusterConfig?.thresholdType === 'per-instance';
}

function copyFor(role: 'total' | 'local', rule: SharedRule, scale?: (count: number) => number): SharedRule {
  if (scale === undefined) return { ...rule, share: { role, fullCount: rule.count } };
  const { controlBehavior, capacity, paramFlowItemList } = rule;
  // 5 logins a minute over 12 instances must not round down to none.
  const atLeastOne = (count: number): number => Math.max(Math.min(count, 1), scale(count));
  const takesFractions =
    controlBehavior === 'token-bucket' || (controlBehavior === 'leaky-bucket' && !paramFlowItemList);
  const rate = takesFractions ? scale : atLeastOne;
  return {
    ...rule,
    share: { role, fullCount: rule.count, scale: rate },
    count: rate(rule.count),
    burstCount: scale(rule.burstCount),
    capacity: capacity && atLeastOne(capacity),
    paramFlowItemList: paramFlowItemList?.map((item) => ({ ...item, count: rate(item.count) })),
  };
}
