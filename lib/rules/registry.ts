import type { BaseRule } from '../kernel/policy.js';
import type { Resource } from '../kernel/runtime/resource.js';
import type { Runtime } from '../kernel/runtime/runtime.js';
import { quote } from '../kernel/util/text.js';
import { text } from '../policies/common/fields.js';
import { compilePattern, type Pattern } from '../policies/common/pattern.js';
import type { RuleKind } from '../policies/kind.js';
import { KINDS } from './kinds.js';
import { type OwnedRule, ownedRuleId, Owner, RANK, targetOf, withoutReplaced } from './owner.js';
import { reconcile } from './reconcile.js';
import type { SourcePoller } from './sources/source-poller.js';
import { UnknownResources } from './unknown-resources.js';
import { RuleValidationError, validateDocument, validateInline, type ValidRules } from './validation.js';

/** A rule that applies now. */
export interface RuleInForce {
  /** Its kind's name in a rule document, such as `'flow'`. */
  kind: string;
  /** `'app'`, `'decorator'`, `'thread'`, `'dashboard'` or a source's name. */
  owner: string;
  /** With names for codes, and with defaults filled in. */
  rule: Readonly<BaseRule & Record<string, unknown>>;
}

export type RulesByKind = Iterable<readonly [kind: { name: string }, rules: readonly BaseRule[]]>;

/** The name that stands for every request. Patterns never match it. */
export const ALL_ROUTES = '*';

/** Keeps every owner's rules, works out which are in force, and puts those to work on their resources. */
export class RuleRegistry {
  readonly app = new Owner('app', RANK.APP);
  /** Counts the loads, for those who cache what they work out from the rules. */
  version = 0;
  /** Throws for rules that are valid, but cannot work in this app. */
  vet: ((rules: RulesByKind) => void) | undefined = undefined;
  /** The last source that has an editor. */
  writable: SourcePoller | undefined = undefined;
  private readonly retained = new Set<string>();
  /** Rules that an operator has taken out of force, though their owners still have them. */
  private readonly suspensions = new Set<string>();
  private readonly decorators = new Map<string, Owner>();
  private readonly inForce = new Map<string, OwnedRule[]>();
  private readonly ownersOf = new Map<string, Owner[]>();
  private readonly patterns = new Map<string, Pattern>();
  private unknownResources: UnknownResources | undefined;

  constructor(readonly runtime: Runtime) {
    runtime.resources.reconcile = (resource) => reconcile(resource, this.rulesOn(resource));
  }

  load(owner: Owner, document: unknown): void {
    this.apply(owner, validateDocument(document));
  }

  set(owner: Owner, kind: RuleKind, resource: string, rules: unknown): void {
    // A name that is undefined by mistake must not clear every resource's rules.
    if (!text.safeParse(resource).success) {
      const message = `The resource is ${quote(resource)}, but must be text that is not blank.`;
      throw new RuleValidationError([{ path: [kind.name], message }]);
    }
    this.apply(owner, validateInline({ [kind.name]: rules }, resource, quote(resource)), resource);
  }

  /** The rules that a decorator carries. Declaring them again for the same `where` changes nothing. */
  declare(where: string, resource: string, rules: unknown): void {
    const valid = validateInline(rules, resource, where);
    const key = JSON.stringify([where, resource]);
    if (!this.decorators.has(key)) this.decorators.set(key, new Owner('decorator', RANK.DECORATOR));
    this.apply(this.decorators.get(key)!, valid);
  }

  apply(owner: Owner, valid: ValidRules, onlyTarget?: string): void {
    this.vet?.(valid);
    const targets = new Set([...valid].flatMap(([kind, rules]) => owner.replace(kind, rules, onlyTarget)));
    this.refresh(targets, owner);
    this.advise(valid);
    this.reportUnknown([...targets]);
    this.runtime.events.emit({ type: 'rules', owner: owner.name, kinds: Array.from(valid.keys(), ({ name }) => name) });
  }

  /** Takes a rule out of force for as long as its owner leaves it unchanged, or puts it back. */
  suspend(owned: OwnedRule, isSuspended: boolean): void {
    this.suspensions[isSuspended ? 'add' : 'delete'](ownedRuleId(owned));
    this.refresh(new Set([targetOf(owned.rule)]), owned.owner);
    this.runtime.events.emit({ type: 'rules', owner: 'dashboard', kinds: [owned.kind.name] });
  }

  allInForce(): OwnedRule[] {
    return [...this.inForce.values()].flat();
  }

  allSuspended(): OwnedRule[] {
    const targets = this.suspensions.size === 0 ? [] : [...this.ownersOf];
    return targets.flatMap(([target, owners]) => rulesFor(target, owners)).filter((owned) => this.isSuspended(owned));
  }

  effective(): RuleInForce[] {
    const all = this.allInForce();
    return all.map(({ kind, owner, rule }) => ({
      kind: kind.name,
      owner: owner.name,
      rule: rule as RuleInForce['rule'],
    }));
  }

  /** Whether a rule names exactly this resource. */
  names(resource: string): boolean {
    return this.exactRules(resource).length > 0;
  }

  /** From now on, a rule for a resource that the app has neither declared nor called is logged. */
  reportUnknownResources(): void {
    this.unknownResources ??= new UnknownResources(this.runtime);
    this.reportUnknown([...this.inForce.keys()]);
  }

  private reportUnknown(targets: readonly string[]): void {
    this.unknownResources?.report(this.namesIn(targets));
    this.unknownResources?.reportPatterns(targets.filter((target) => this.patterns.has(target)));
  }

  private isSuspended(owned: OwnedRule): boolean {
    return this.suspensions.size > 0 && this.suspensions.has(ownedRuleId(owned));
  }

  private refresh(targets: ReadonlySet<string>, changedBy: Owner): void {
    this.version++;
    let patternsChanged = false;
    for (const target of targets) patternsChanged = this.resolve(target, changedBy) || patternsChanged;
    if (patternsChanged) this.runtime.resources.invalidateAll();
    for (const target of targets) this.putToWork(target);
  }

  private rulesOn(resource: Resource): OwnedRule[] {
    const { name } = resource;
    const rules = this.exactRules(name);
    for (const [target, pattern] of name === ALL_ROUTES || name === '' ? [] : this.patterns) {
      if (pattern.test(name)) rules.push(...this.inForce.get(target)!.filter(({ rule }) => rule.regex));
    }
    return rules.sort((a, b) => a.kind.order - b.kind.order);
  }

  private exactRules(target: string): OwnedRule[] {
    return this.inForce.get(target)?.filter(({ rule }) => !rule.regex) ?? [];
  }

  private namesIn(targets: Iterable<string>): string[] {
    const names = [...targets].filter((target) => target !== '' && this.names(target));
    const rules = names.flatMap((name) => this.exactRules(name));
    return [...names, ...rules.flatMap(({ kind, rule }) => kind.needs?.(rule).related ?? [])];
  }

  /** Works out a target's rules in force, and tells whether it is or was a pattern. */
  private resolve(target: string, changedBy: Owner): boolean {
    const owners = new Set(this.ownersOf.get(target)).add(changedBy);
    const all = rulesFor(target, owners);
    const wasPattern = this.patterns.delete(target);
    if (all.length === 0) {
      this.inForce.delete(target);
      this.ownersOf.delete(target);
      return wasPattern;
    }
    this.ownersOf.set(target, [...new Set(all.map(({ owner }) => owner))]);
    const active = all.filter((owned) => !this.isSuspended(owned));
    // A copy, which has none of the spare room that a filtered list has.
    this.inForce.set(target, (owners.size === 1 ? active : withoutReplaced(active)).slice());
    if (active.some(({ rule }) => rule.regex)) this.patterns.set(target, compilePattern(target));
    return wasPattern || this.patterns.has(target);
  }

  private putToWork(target: string): void {
    const { resources, inbound } = this.runtime;
    if (target === '') {
      resources.refresh(inbound);
      return resources.invalidateAll();
    }
    const existing = resources.find(target);
    if (existing !== undefined) resources.refresh(existing);
    if (!this.names(target)) {
      if (this.retained.delete(target)) resources.release(existing!);
    } else if (!this.retained.has(target)) this.retained.add(resources.retain(target).name);
  }

  private advise(valid: ValidRules): void {
    for (const [kind, rules] of valid) {
      for (const rule of rules) {
        const advice = kind.advise?.(rule);
        if (advice === undefined) continue;
        const message = `The ${kind.name} rule${rule.resource ? ` for ${quote(rule.resource)}` : ''} ${advice}`;
        this.runtime.warnOnce(message, message);
      }
    }
  }
}

/** In the order of the owners' ranks. */
function rulesFor(target: string, owners: Iterable<Owner>): OwnedRule[] {
  const ofOwner = (owner: Owner): OwnedRule[] =>
    [...KINDS.values()].flatMap((kind) => owner.rulesFor(kind, target).map((rule) => ({ kind, rule, owner })));
  return [...owners].sort((a, b) => a.rank - b.rank).flatMap(ofOwner);
}
