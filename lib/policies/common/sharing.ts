import { Fleet } from '../../cluster/fleet.js';
import type { Slot } from '../../cluster/shared-slots-policy.js';
import type { BaseRule } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { quote } from '../../kernel/util/text.js';

/** The fleet that a rule is shared with. Says so once if it has `clusterMode` and there is no store. */
export function fleetOf(kind: string, rule: BaseRule, { runtime }: Resource): Fleet | undefined {
  const fleet = rule.clusterMode ? Fleet.of(runtime) : undefined;
  if (fleet !== undefined || !rule.clusterMode) return fleet;
  runtime.warnOnce(
    'no store',
    `Rules with clusterMode, such as the ${kind} rule for ${quote(rule.resource)}, count in this process ` +
      'alone. To share them, set the option cluster: new RedisStore({ client }).',
  );
  return undefined;
}

/** The same on every instance. Its form belongs to the format of the store's keys. */
export function sharedIdentityOf(kind: string, rule: BaseRule, identity: unknown[]): string {
  return JSON.stringify([kind, rule.resource, rule.regex, rule.dryRun === true, identity]);
}

/** For a limit on calls at once that keeps no call waiting. */
export function slotWithoutQueue(key: string | undefined, limit: number): Slot {
  return { key, limit: Math.floor(limit), maxQueued: 0, maxWaitMs: 0 };
}
