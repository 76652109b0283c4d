import type { BaseRule } from '../kernel/policy.js';
import type { RuleKind } from '../policies/kind.js';
import { identityOf, type PlacedRule } from './reconcile.js';

/** A later rank's rule replaces an earlier one's that counts the same thing. Sources follow `SOURCE`, in order. */
export const RANK = { DECORATOR: 0, APP: 1, SOURCE: 2, DASHBOARD: Infinity };

/** The text that a rule is filed under: its resource's name or pattern, and nothing for a system rule. */
export function targetOf(rule: BaseRule): string {
  return rule.resource ?? '';
}

/** Someone who has rules, and can replace only those. */
export class Owner {
  private readonly byKind = new Map<RuleKind, Map<string, BaseRule[]>>();

  constructor(
    readonly name: string,
    readonly rank: number,
  ) {}

  rulesOf(kind: RuleKind): BaseRule[] {
    return [...(this.byKind.get(kind)?.values() ?? [])].flat();
  }

  rulesFor(kind: RuleKind, target: string): readonly BaseRule[] {
    return this.byKind.get(kind)?.get(target) ?? [];
  }

  /** Replaces the kind's rules for one target or for all, and returns the targets that may have changed. */
  replace(kind: RuleKind, rules: readonly BaseRule[], only?: string): string[] {
    const byTarget = this.byKind.get(kind) ?? new Map<string, BaseRule[]>();
    this.byKind.set(kind, byTarget);
    const before = only === undefined ? [...byTarget.keys()] : [only];
    for (const target of before) byTarget.delete(target);
    for (const rule of rules) {
      const list = byTarget.get(targetOf(rule));
      if (list === undefined) byTarget.set(targetOf(rule), [rule]);
      else list.push(rule);
    }
    return only === undefined ? [...before, ...byTarget.keys()] : before;
  }
}

export interface OwnedRule extends PlacedRule {
  owner: Owner;
}

/** The same on every instance that has the rule from the same owner. */
export function ownedRuleId({ owner, kind, rule }: OwnedRule): string {
  return JSON.stringify([owner.name, kind.name, rule]);
}

/** @param rules In the order of their owners' ranks. */
export function withoutReplaced(rules: OwnedRule[]): OwnedRule[] {
  const subjects = rules.map(identityOf);
  const lastRank = new Map(rules.map(({ owner }, index) => [subjects[index], owner.rank]));
  return rules.filter(({ owner }, index) => owner.rank === lastRank.get(subjects[index]));
}
