import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type Listener, Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { quote } from '../../kernel/util/text.js';
import { Condition } from '../keys/condition.js';
import { hasKey, keyOf, KeyReader } from '../keys/key-reader.js';
import { RoutedCall, routerOf } from './routed-call.js';
import type { ValidRouteRule } from './schema.js';

export interface Target {
  name: string;
  weight: number;
  resourceName: string;
}

export class Router extends Policy<ValidRouteRule> implements Listener {
  readonly kind = 'route';
  private readonly routes: { condition?: Condition; targets: Target[] }[];
  private readonly sticky: KeyReader | undefined;

  constructor(rule: ValidRouteRule, resource: Resource) {
    super(rule, resource);
    this.sticky = hasKey(rule) ? new KeyReader(rule) : undefined;
    // Using the name makes it known, so that a rule for a target is not reported as a misspelling.
    // Only `sentinel.route` can use it, which declares nothing before its first call.
    resource.isKnown = true;
    const resourceOf = (target: string): string => resource.runtime.resources.use(`${resource.name}@${target}`).name;
    this.routes = [...rule.routes, { when: undefined, targets: rule.targets }].map(({ when, targets }) => ({
      condition: when && new Condition(when),
      targets: targets
        .map((target) => ({ ...target, resourceName: resourceOf(target.name) }))
        .filter(({ weight }) => weight > 0),
    }));
  }

  join(plan: Plan): void {
    plan.startListeners.push(this);
    const { runtime, name } = this.resource;
    if (routerOf(this.resource) === this) return;
    runtime.warnOnce(`routers ${name}`, `${quote(name)} has several route rules. Only the last applies.`);
  }

  onStart({ call }: Attempt): void {
    if (call instanceof RoutedCall) return;
    const { runtime, name } = this.resource;
    runtime.warnOnce(`unrouted ${name}`, `${quote(name)} has a route rule, which applies only to sentinel.route().`);
  }

  /** The targets in the order in which to try them. */
  targetsFor(attempt: Attempt): readonly Target[] {
    const { targets } = this.routes.find(({ condition }) => condition?.holdsFor(attempt) ?? true)!;
    if (this.rule.strategy === 'ordered') return targets;
    const key = keyOf(this.sticky?.read(attempt));
    // Weighted rendezvous: when a target drops out or its weight changes, only the keys that must move do.
    const draw = ({ name }: Target): number => (key === undefined ? Math.random() : unitHash(`${name}\n${key}`));
    const scored = targets.map((target) => ({ target, score: -Math.log(1 - draw(target)) / target.weight }));
    return scored.sort((a, b) => a.score - b.score).map(({ target }) => target);
  }
}

/** From 0 to below 1, and the same on every instance. FNV-1a, with MurmurHash3's finaliser to mix the last bytes. */
function unitHash(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) / 2 ** 32;
}
