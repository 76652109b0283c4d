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
  const counted: Counted = {
    // The format of the keys has these four parts.
    identity: sharedIdentityOf(kind.name, rule, kind.identity(rule).slice(0, 4)),
    family: sharedIdentityOf(kind.name, rule, kind.identity({ ...rule, when: undefined }).slice(0, 4)),
    condition: rule.when,
    conditionKey: JSON.stringify(rule.when ?? null, sortLists),
    overlaps: mayOverlap,
  };
  const createLocal: CreateLocal = (scaled, old) => new Local(scaled as Rule, resource, old);
  return new SharedRatePolicy(rule, resource, fleet, counted, createLocal, previous);
}
