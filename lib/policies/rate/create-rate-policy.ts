import type { LocalRate } from '../../cluster/local-rate.js';
import type { SharedRule } from '../../cluster/share.js';
import { type Counted, type CreateLocal, localOf, SharedRatePolicy } from '../../cluster/shared-rate-policy.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { fleetOf, sharedIdentityOf } from '../common/sharing.js';
import { mayOverlap, sortLists, type When } from '../keys/condition.js';
import type { RuleKind } from '../kind.js';

/** The policy of a rate rule: `Local` itself or, with `clusterMode` and a store, one that falls back on it. */
export function createRatePolicy<Rule extends SharedRule & { when?: When }>(
  kind: Pick<RuleKind<string, unknown, Rule>, 'name' | 'identity'>,
  Local: new (rule: Rule, resource: Resource, previous: Policy | undefined) => LocalRate,
  rule: Rule,
  resource: Resource,
  previous: Policy | undefined,
): Policy {
  const fleet = fleetOf(kind.name, rule, resource);
  if (fleet === undefined) return new Local(rule, resource, previous && localOf(previous));
  // The format of the keys has these four parts. A group's rules have only the first, their interval, in common.
  const identityOf = (it: Rule): string =>
    rule.group === undefined
      ? sharedIdentityOf(kind.name, it, kind.identity(it).slice(0, 4))
      : sharedIdentityOf('group', { resource: rule.group, dryRun: rule.dryRun }, kind.identity(it).slice(0, 1));
  const condition = rule.group === undefined ? rule.when : undefined;
  const counted: Counted = {
    identity: identityOf(rule),
    family: identityOf({ ...rule, when: undefined }),
    condition,
    conditionKey: JSON.stringify(condition ?? null, sortLists),
    overlaps: mayOverlap,
  };
  const createLocal: CreateLocal = (scaled, old) => new Local(scaled as Rule, resource, old);
  return new SharedRatePolicy(rule, resource, fleet, counted, createLocal, previous);
}
