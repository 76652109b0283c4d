import { type QuotaLimit, quotaOf } from '../algorithms/rate/quota.js';
import type { SharedRule } from '../cluster/share.js';
import { localOf, SharedRatePolicy } from '../cluster/shared-rate-policy.js';
import type { Reading } from '../cluster/store.js';
import type { Policy } from '../kernel/policy.js';
import { type Clock, wallTimeOf } from '../kernel/time/clock.js';
import { quote } from '../kernel/util/text.js';
import type { VariableRule } from '../policies/param-flow/variable-fields.js';
import { RatePolicy } from '../policies/rate/rate-policy.js';
import type { Engine } from './engine.js';

/** How much of one rate is used. */
export interface Usage {
  /** Undefined if the limit comes with each call, and this instance has had none for the key of late. */
  limit: number | undefined;
  /** What the calls that still count have cost. */
  used: number;
  /** Undefined if the limit is. */
  remaining: number | undefined;
  /** When more is allowed again, in epoch milliseconds: now, if nothing is used, unless the calendar says. */
  resetAt: number;
}

const groupsByEngine = new WeakMap<Engine, { version: number; members: Map<string, Set<string>> }>();

/** The policies whose rules have this `group`, on resources that they name exactly. */
export function policiesInGroup(engine: Engine, group: string): Policy[] {
  const { registry, resources } = engine;
  if (groupsByEngine.get(engine)?.version !== registry.version) {
    const members = new Map<string, Set<string>>();
    for (const { rule } of registry.allInForce()) {
      const name = (rule as SharedRule).group;
      if (name !== undefined && !rule.regex) members.set(name, (members.get(name) ?? new Set()).add(rule.resource!));
    }
    groupsByEngine.set(engine, { version: registry.version, members });
  }
  const names = [...(groupsByEngine.get(engine)!.members.get(group) ?? [])];
  return names
    .flatMap((name) => resources.obtain(name).policies)
    .filter(({ rule }) => (rule as SharedRule).group === group);
}

export function resetAtOf({ endsAt }: Partial<QuotaLimit>, resetMs: number, clock: Clock): number {
  return endsAt ?? Math.ceil(wallTimeOf(clock) + (resetMs < Infinity ? resetMs : 0));
}

export async function usageOf(engine: Engine, name: string, key: string | undefined): Promise<Usage[]> {
  const policies = [...engine.resources.obtain(name).policies, ...policiesInGroup(engine, name)];
  const rates = policies.filter((policy) => localOf(policy) instanceof RatePolicy);
  // A group's rules share their counts.
  const distinct = new Map(rates.map((policy) => [(localOf(policy) as RatePolicy).allowances, policy]));
  return (await Promise.all(Array.from(distinct.values(), (policy) => usageUnder(policy, key)))).flat();
}

async function usageUnder(policy: Policy, given: string | undefined): Promise<Usage[]> {
  const rate = (policy instanceof SharedRatePolicy ? policy.total : policy) as RatePolicy<SharedRule & VariableRule>;
  const key = rate.isTotal ? '' : given === undefined ? undefined : rate.keyToReset(given);
  if (key === undefined) return [];
  const isKnown = rate.recall(key);
  // Without the limit, a bucket's refill is unknown.
  if (!isKnown && (rate.rule.intervalFrom || rate.rule.controlBehavior.endsWith('-bucket'))) return [];
  const terms = rate.limitOf(key) ?? { limit: rate.rule.count, windowSec: NaN };
  const { used, remaining, afterMs } = await (policy instanceof SharedRatePolicy
    ? readStore(policy, key)
    : readHere(rate, key, terms));
  const resetAt = resetAtOf(terms, afterMs, policy.resource.clock);
  return [{ limit: isKnown ? terms.limit : undefined, used, remaining: isKnown ? remaining : undefined, resetAt }];
}

type Figures = Pick<Reading, 'used' | 'remaining' | 'afterMs'>;

function readHere(rate: RatePolicy, key: string, terms: QuotaLimit): Figures {
  const [limiter, now] = [rate.limiterOf(key), rate.resource.clock.now()];
  const state = rate.allowances.find(key) ?? limiter.create(now);
  const { used = 0, remaining, resetMs } = quotaOf(limiter, state, terms, now);
  const lockedMs = rate.lockOuts?.leftMs(key, now) ?? 0;
  return lockedMs > 0 ? { used, remaining: 0, afterMs: lockedMs } : { used, remaining, afterMs: resetMs };
}

async function readStore(policy: SharedRatePolicy, key: string): Promise<Figures> {
  const { fleet, scope } = policy;
  await fleet.counterNames.pending;
  return new Promise((resolve, reject) => {
    const answered = (readings: readonly Reading[] | undefined): void => resolve(readings![0]);
    fleet.session.ask({
      resource: scope,
      // A look must not lock a key out.
      parts: [{ limit: { ...policy.limitOf(key), lockMs: 0 }, key, times: 1 }],
      action: 'quote',
      count: 0,
      refunded: undefined,
      granted: (_at, _waitMs, readings) => answered(readings),
      refused: answered,
      failed: () => reject(new Error(`The usage of ${quote(scope)} is unknown, as the cluster store gave no answer.`)),
    });
  });
}
