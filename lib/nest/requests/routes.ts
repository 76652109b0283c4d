import type { ExecutionContext } from '@nestjs/common';
import { SSE_METADATA } from '@nestjs/common/constants.js';
import type { Priority } from '../../algorithms/overload/pacer.js';
import type { Engine } from '../../core/engine.js';
import { ALL_ROUTES } from '../../rules/registry.js';
import { allSites } from '../methods/declarations.js';
import type { AppClass, Handler } from './handlers.js';
import { DEFAULT_RULES, type HttpOptions } from './http-options.js';
import { ROUTE_METADATA, type RouteMetadata, SKIP } from './route.decorators.js';
import { StagedResource } from './stages.js';

/** A handler of any transport, as the stages see it. */
export interface Route {
  readonly handler: Handler;
  readonly name: string;
  /** Undefined if the system rules pass the route over. */
  readonly priority: Priority | undefined;
  /** What a request enters, in order: the route's own resource, then `*`. */
  readonly gates: readonly StagedResource[];
  /** Whether `@SentinelResource` has the route's name, and so counts its calls instead of the stages. */
  readonly isMethod: boolean;
  /** Whether the handler is known to return an Observable, which stops when it is unsubscribed from. */
  readonly isStream: boolean;
}

/** The app's routes. Making it pins their resources and declares their rules. */
export class Routes {
  readonly all: Route[] = [];
  private everyRoute: StagedResource | undefined = undefined;
  private readonly byClass = new Map<object, Map<unknown, Route[]>>();

  constructor(
    classes: readonly AppClass[],
    private readonly engine: Engine,
    private readonly defaultRules: Required<HttpOptions>['defaultRules'] = {},
  ) {
    for (const { type, handlers, strays } of classes) {
      const isStray = handlers.length === 0 && Reflect.hasOwnMetadata(ROUTE_METADATA, type);
      if (!isStray && strays.length === 0) continue;
      throw new TypeError(
        `${[type.name, ...strays.slice(0, 1)].join('.')} handles no request, so @SentinelRoute or @SkipSentinel ` +
          'would do nothing there. To protect a method of a service, use @SentinelResource.',
      );
    }
    for (const handler of classes.flatMap(({ handlers }) => handlers)) this.add(handler);
  }

  find(context: ExecutionContext): Route | undefined {
    const routes = this.byClass.get(context.getClass().prototype);
    const method = context.getHandler();
    // By name, if the instance's method has been replaced by a wrapper.
    const found = routes?.get(method) ?? routes?.get(method.name);
    const type = context.getType();
    if (found !== undefined) for (const route of found) if (route.handler.transport.type === type) return route;
    return undefined;
  }

  private add(handler: Handler): void {
    const { type, key, method, transport } = handler;
    const routes = this.byClass.get(type.prototype) ?? new Map<unknown, Route[]>();
    const siblings = routes.get(key) ?? [];
    this.byClass.set(type.prototype, routes.set(key, siblings).set(method, siblings));
    // A controller that is mounted twice has one set of routes.
    const first = siblings.find((route) => route.handler.transport === transport);
    const route = first === undefined ? this.create(handler) : { ...first, handler };
    siblings.push(route);
    this.all.push(route);
  }

  private create(handler: Handler): Route {
    const { type, key, method, names } = handler;
    const [name] = names;
    const own: RouteMetadata | undefined = Reflect.getMetadata(ROUTE_METADATA, method);
    const shared: RouteMetadata | undefined = Reflect.getMetadata(ROUTE_METADATA, type);
    const namesake = allSites(type.prototype).find((site) => site.key === key && site.resourceName === name);
    const isMethod = namesake !== undefined;
    const returns: { prototype?: object } | undefined = Reflect.getMetadata('design:returntype', type.prototype, key);
    const isStream = Reflect.hasMetadata(SSE_METADATA, method) || 'subscribe' in (returns?.prototype ?? {});
    const route = { handler, name, isMethod, isStream };
    if ((own ?? shared) === SKIP) return { ...route, priority: undefined, gates: [] };

    const [outer, inner] = [shared, own].map((metadata) => (metadata === SKIP ? undefined : metadata));
    const staged = new StagedResource(this.engine.resources.declare(name));
    const rules = { ...outer?.rules, ...inner?.rules };
    const owner = `@SentinelRoute on ${type.name}.${key}`;
    if (Object.keys(rules).length > 0) this.engine.registry.declare(owner, name, rules);
    this.declareDefaults(handler, { ...rules, ...namesake?.options.rules });
    const priority = inner?.priority ?? outer?.priority;
    const gates = isMethod ? [] : [staged];
    // A refusal would lose the call, so it meets only the rules that were meant for it.
    if (handler.transport.isOneWay?.(handler)) return { ...route, priority, gates };
    this.everyRoute ??= new StagedResource(this.engine.resources.declare(ALL_ROUTES));
    return { ...route, priority: priority ?? 'normal', gates: [...gates, this.everyRoute] };
  }

  /** Not for messages and events: a limit that was meant for web clients would silently drop them. */
  private declareDefaults({ transport, names: [name] }: Handler, own: Record<string, unknown>): void {
    if (transport.httpRequestOf === undefined) return;
    const defaults = Object.entries(this.defaultRules).filter(([kind]) => own[kind] === undefined);
    if (defaults.length > 0) this.engine.registry.declare(DEFAULT_RULES, name, Object.fromEntries(defaults));
  }
}
