import type { RuleDocument } from './kinds.js';
import {
  AuthorityRuleManager,
  BulkheadRuleManager,
  DegradeRuleManager,
  FlowRuleManager,
  ParamFlowRuleManager,
  RetryRuleManager,
  RouteRuleManager,
  SystemRuleManager,
  TimeoutRuleManager,
} from './managers.js';
import type { RuleInForce, RuleRegistry } from './registry.js';

/** Each kind's manager, by the kind's name. */
export const MANAGER_CLASSES = {
  authority: AuthorityRuleManager,
  system: SystemRuleManager,
  paramFlow: ParamFlowRuleManager,
  flow: FlowRuleManager,
  degrade: DegradeRuleManager,
  bulkhead: BulkheadRuleManager,
  timeout: TimeoutRuleManager,
  retry: RetryRuleManager,
  route: RouteRuleManager,
} satisfies Record<keyof RuleDocument, unknown>;

type Managers = { readonly [Name in keyof RuleDocument]-?: InstanceType<(typeof MANAGER_CLASSES)[Name]> };

// Gives the class a property for each kind, such as `flow`.
const WithManagers = class {} as new () => Managers;

/** Changes the app's rules while it runs. Each kind has a manager of its own, such as `rules.flow`. */
export class RuleManager extends WithManagers {
  private readonly registry: RuleRegistry;

  /** @internal */
  constructor(registry: RuleRegistry) {
    super();
    this.registry = registry;
    for (const [name, Manager] of Object.entries(MANAGER_CLASSES)) Reflect.set(this, name, new Manager(registry, name));
  }

  /** Replaces the app's rules of the kinds that the document names: all of them, or none if any rule is bad. */
  load(document: RuleDocument): void {
    this.registry.load(this.registry.app, document);
  }

  /** The rules in force, from every owner. */
  effective(): RuleInForce[] {
    return this.registry.effective();
  }
}
