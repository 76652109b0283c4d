import type { BaseRule, Policy } from '../kernel/policy.js';
import type { Resource } from '../kernel/runtime/resource.js';
import { mayOverlap, sortLists } from '../policies/keys/condition.js';
import type { RuleKind } from '../policies/kind.js';
import { KINDS } from './kinds.js';

export interface PlacedRule {
  kind: RuleKind;
  rule: BaseRule;
}

type KeyOf = (placed: PlacedRule) => string;

export function identityOf({ kind, rule }: PlacedRule): string {
  const { resource, regex = false, dryRun = false } = rule;
  return JSON.stringify([kind.name, resource, regex, dryRun, kind.identity(rule)], sortLists);
}

/** `id` is only a label, so a rule that is renumbered is still the same rule. */
const contentOf: KeyOf = ({ kind, rule }) => kind.name + JSON.stringify({ ...rule, id: undefined });

const lineageOf: KeyOf = ({ kind, rule }) => kind.name + JSON.stringify((kind.lineage ?? kind.identity)(rule));

const identityBesideConditionOf: KeyOf = ({ kind, rule }) =>
  identityOf({ kind, rule: { ...rule, when: undefined } as BaseRule });

/** Comparing conditions takes a pass over the candidates, so only this many are tried. */
const MAX_CANDIDATES = 100;

function placedOf({ kind, rule }: Policy): PlacedRule {
  return { kind: KINDS.get(kind)!, rule };
}

function overlaps({ kind, rule }: PlacedRule, other: BaseRule): boolean {
  return mayOverlap(kind.condition?.(rule), kind.condition?.(other));
}

function groupBy(policies: Iterable<Policy>, keyOf: KeyOf): Map<string, Policy[]> {
  const groups = new Map<string, Policy[]>();
  for (const policy of policies) {
    const key = keyOf(placedOf(policy));
    if (groups.get(key)?.push(policy) === undefined) groups.set(key, [policy]);
  }
  return groups;
}

/** Pairs each rule with at most one of the policies that are in force. */
class Matching {
  readonly unmatched: Set<Policy>;
  readonly matches: (Policy | undefined)[] = [];

  constructor(
    private readonly rules: readonly PlacedRule[],
    policies: readonly Policy[],
  ) {
    this.unmatched = new Set(policies);
  }

  matchBy(keyOf: KeyOf, fits = (_placed: PlacedRule, _other: BaseRule): boolean => true): this {
    const groups = groupBy(this.unmatched, keyOf);
    this.rules.forEach((placed, index) => {
      const group = this.matches[index] || this.unmatched.size === 0 ? [] : (groups.get(keyOf(placed)) ?? []);
      const found = group.slice(0, MAX_CANDIDATES).findIndex(({ rule }) => fits(placed, rule));
      if (found >= 0) this.unmatched.delete((this.matches[index] = group.splice(found, 1)[0]));
    });
    return this;
  }
}

/** Gives a resource a policy for each rule. An unchanged rule keeps its policy, and an edited one its counts. */
export function reconcile(resource: Resource, rules: readonly PlacedRule[]): void {
  const before = resource.policies;
  const isUnchanged = rules.length === before.length && rules.every(({ rule }, index) => rule === before[index].rule);
  if (isUnchanged) return resource.replan();
  const matching = new Matching(rules, before).matchBy(contentOf);
  const kept = [...matching.matches];
  const outgoing = [...matching.unmatched];
  // From the closest match to the loosest.
  const { matches } = matching.matchBy(identityOf).matchBy(identityBesideConditionOf, overlaps).matchBy(lineageOf);

  const policies = rules.map(({ kind, rule }, index) => {
    const policy = kept[index] ?? kind.createPolicy(rule, resource, matches[index]);
    if (policy.rule.id !== rule.id) policy.rule = rule;
    policy.order = kind.order;
    return policy;
  });
  const successors = new Map(policies.map((policy, index) => [matches[index], policy]));
  shareCounts(policies.filter((_policy, index) => !kept[index]), outgoing, successors);

  resource.policies = policies;
  resource.replan();
  for (const policy of outgoing) if (successors.get(policy) !== policy) policy.dispose();
}

/** An edit may move calls from one rule to another, as when a plan changes lists. What they have used goes along. */
function shareCounts(incoming: Policy[], outgoing: Policy[], successors: Map<Policy | undefined, Policy>): void {
  const relatives = groupBy(outgoing, identityBesideConditionOf);
  for (const policy of relatives.size === 0 ? [] : incoming) {
    const placed = placedOf(policy);
    for (const other of relatives.get(identityBesideConditionOf(placed))?.slice(0, MAX_CANDIDATES) ?? []) {
      const holder = successors.get(other) ?? other;
      if (holder !== policy && overlaps(placed, other.rule)) policy.borrow(holder, policy.resource.clock.now());
    }
  }
}
