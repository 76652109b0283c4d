import { Fleet } from '../../cluster/fleet.js';
import type { LocalRate } from '../../cluster/local-rate.js';
import type { SharedRule } from '../../cluster/share.js';
import { type CreateLocal, localOf, SharedRatePolicy } from '../../cluster/shared-rate-policy.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { quote } from '../../kernel/util/text.js';
import type { RuleKind } from '../kind.js';

/** The policy of a rate rule: `Local` itself or, with `clusterMode` and a store, one that falls back on it. */
export function createRatePolicy<Rule extends SharedRule>(
  kind: Pick<RuleKind<string, unknown, Rule>, 'name' | 'identity'>,
  Local: new (rule: Rule, resource: Resource, previous: Policy | undefined) => LocalRate,
  rule: Rule,
  resource: Resource,
  previous: Policy | undefined,
): Policy {
  const fleet = rule.clusterMode ? Fleet.of(resource.runtime) : undefined;
  if (fleet !== undefined) {
    const createLocal: CreateLocal = (scaled, old) => new Local(scaled as Rule, resource, old);
    // This text names the rule's counters in the store, so its form belongs to the format of the keys.
    const counted = [kind.name, rule.resource, rule.regex, rule.dryRun === true, kind.identity(rule).slice(0, 4)];
    return new SharedRatePolicy(rule, resource, fleet, JSON.stringify(counted), createLocal, previous);
  }
  if (rule.clusterMode) {
    resource.runtime.warnOnce(
      'no store',
      `Rules with clusterMode, such as the ${kind.name} rule for ${quote(rule.resource)}, count in this process ` +
        'alone. To share them, set the option cluster: new RedisStore({ client }).',
    );
  }
  return new Local(rule, resource, previous && localOf(previous));
}
