import type { BaseRule } from '../kernel/policy.js';
import type { RuleKind } from '../policies/kind.js';
import { KINDS, type WithoutResource } from './kinds.js';
import type { RuleRegistry } from './registry.js';

/** The app's own rules of one kind. A bad rule throws a `RuleValidationError`, and the old rules stay. */
export abstract class KindManager<Input, Rule extends BaseRule> {
  /** The kind's name in a rule document. */
  readonly name: string;
  /** @internal */
  protected readonly registry: RuleRegistry;
  private readonly kind: RuleKind;

  /** @internal */
  constructor(registry: RuleRegistry, name: string) {
    this.registry = registry;
    this.kind = KINDS.get(name)!;
    this.name = name;
  }

  /** Replaces the app's rules of this kind. */
  loadRules(rules: readonly Input[]): void {
    this.registry.load(this.registry.app, { [this.name]: rules ?? null });
  }

  /** The app's rules of this kind, with names for codes and with defaults filled in. */
  getRules(): Readonly<Rule>[] {
    return this.registry.app.rulesOf(this.kind) as Rule[];
  }

  /** Replaces the app's rules of this kind for one resource. */
  set(resource: string, rules: readonly WithoutResource<Input>[]): void {
    this.registry.set(this.registry.app, this.kind, resource, rules ?? null);
  }
}
