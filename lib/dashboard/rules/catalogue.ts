import { hash } from 'node:crypto';
import { compilePattern } from '../../policies/common/pattern.js';
import { maskRule } from '../../rules/masking.js';
import { type OwnedRule, ownedRuleId, type Owner, targetOf } from '../../rules/owner.js';
import type { PlacedRule } from '../../rules/reconcile.js';
import { ALL_ROUTES, type RuleRegistry } from '../../rules/registry.js';
import type { RuleData, RuleList } from '../contract.js';

export interface Listed extends OwnedRule {
  isSuspended: boolean;
}

export interface RuleQuery {
  search: string;
  /** Only the rules that apply to it. */
  resource?: string;
  offset: number;
  limit: number;
}

const refs = new WeakMap<object, string>();

export function refOf(owned: OwnedRule): string {
  if (!refs.has(owned.rule)) refs.set(owned.rule, hash('sha256', ownedRuleId(owned)).slice(0, 24));
  return refs.get(owned.rule)!;
}

/** For the log. */
export function describe({ kind, rule }: PlacedRule): string {
  return `the ${kind.name} rule ${JSON.stringify(maskRule(rule))}`;
}

/** The rules in force and the suspended ones, as an operator sees them. */
export class Catalogue {
  private cached: Listed[] = [];
  private version = -1;

  constructor(
    private readonly registry: RuleRegistry,
    private readonly own: Owner,
  ) {}

  find(ref: string): Listed | undefined {
    return this.all().find((listed) => refOf(listed) === ref);
  }

  list({ search, resource, offset, limit }: RuleQuery): RuleList {
    const wanted = search.toLowerCase();
    const matches = ({ kind, owner, rule }: Listed): boolean =>
      `${targetOf(rule)} ${kind.name} ${owner.name} ${rule.id ?? ''}`.toLowerCase().includes(wanted);
    const found = this.all().filter((listed) => appliesTo(listed, resource) && (wanted === '' || matches(listed)));
    const rules = found.slice(offset, offset + limit).map((listed) => ({
      ref: refOf(listed),
      kind: listed.kind.name,
      owner: listed.owner.name,
      rule: maskRule(listed.rule) as RuleData,
      isOwn: listed.owner === this.own,
      isSuspended: listed.isSuspended,
    }));
    return { rules, total: found.length };
  }

  private all(): Listed[] {
    const { registry } = this;
    if (this.version === registry.version) return this.cached;
    this.version = registry.version;
    const inForce = registry.allInForce().map((owned) => ({ isSuspended: false, ...owned }));
    const suspended = registry.allSuspended().map((owned) => ({ isSuspended: true, ...owned }));
    const { compare } = new Intl.Collator('en', { numeric: true });
    const inOrder = (a: Listed, b: Listed): number =>
      compare(targetOf(a.rule), targetOf(b.rule)) || a.kind.order - b.kind.order;
    return (this.cached = [...inForce, ...suspended].sort(inOrder));
  }
}

function appliesTo({ rule }: Listed, name: string | undefined): boolean {
  if (name === undefined) return true;
  return rule.regex
    ? name !== '' && name !== ALL_ROUTES && compilePattern(rule.resource!).test(name)
    : targetOf(rule) === name;
}
