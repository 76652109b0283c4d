import type { ExecutionContext } from '@nestjs/common';
import type { Priority } from '../../algorithms/overload/pacer.js';
import type { Engine } from '../../core/engine.js';
import type { Lookup } from '../../core/plain/lookups.js';
import { CLIENT_CALL, type Operation } from '../../kernel/operation.js';
import { ALL_ROUTES } from '../../rules/registry.js';
import { sitesOfMethod } from '../methods/declarations.js';
import { declareUses, type PlainUse, rateLimitUse, type Translated, usesOf } from '../methods/plain-uses.js';
import type { Transport } from '../transports/transport.js';
import { type EventChoices, type EventOptions, mergeChoices } from './event-options.js';
import type { AppClass, RouteHandler } from './handlers.js';
import { DEFAULT_LIMIT, DEFAULT_RULES, type ValidHttpOptions } from './http-options.js';
import { ROUTE_METADATA, type RouteMetadata, SKIP } from './route-options.js';
import { RouteStages } from './stages.js';

/** A way for requests to come in, on any transport. */
export interface Route {
  readonly transport: Transport;
  readonly name: string;
  /** Undefined if the system rules pass the route over. */
  readonly priority: Priority | undefined;
  readonly stages: RouteStages;
  /** What counts as a failure. */
  readonly operation: Operation;
  /** The functions of its decorators. */
  readonly lookups?: Readonly<Record<string, Lookup>>;
}

export interface HandlerRoute extends Route {
  readonly handler: RouteHandler;
  /** Whether its caller gets no answer. */
  readonly isOneWay: boolean;
  readonly choices: EventChoices;
  /** Whether `@SentinelResource` has the route's name, and so counts its calls instead of the stages. */
  readonly isMethod: boolean;
}

/** The app's routes. Making it declares their resources and their rules. */
export class Routes {
  readonly all: HandlerRoute[] = [];
  private readonly byClass = new Map<object, Map<unknown, HandlerRoute[]>>();

  constructor(
    classes: readonly AppClass[],
    private readonly engine: Engine,
    private readonly options: ValidHttpOptions,
    private readonly events: EventOptions,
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

  find(context: ExecutionContext): HandlerRoute | undefined {
    const routes = this.byClass.get(context.getClass().prototype);
    const method = context.getHandler();
    // By name, if the instance's method has been replaced by a wrapper.
    const found = routes?.get(method) ?? routes?.get(method.name);
    const type = context.getType();
    if (found !== undefined) for (const route of found) if (route.transport.type === type) return route;
    return undefined;
  }

  /** A route that no handler of the app's stands for. */
  withoutHandler(transport: Transport, name: string): Route {
    const stages = this.stagesOf(...new Set([name, ALL_ROUTES]));
    return { transport, name, priority: 'normal', stages, operation: CLIENT_CALL };
  }

  private add(handler: RouteHandler): void {
    const { type, key, method, transport } = handler;
    const routes = this.byClass.get(type.prototype) ?? new Map<unknown, HandlerRoute[]>();
    const siblings = routes.get(key) ?? [];
    this.byClass.set(type.prototype, routes.set(key, siblings).set(method, siblings));
    // A controller that is mounted twice has one set of routes.
    const first = siblings.find((route) => route.handler.transport === transport);
    const route = first === undefined ? this.create(handler) : { ...first, handler };
    siblings.push(route);
    this.all.push(route);
  }

  private create(handler: RouteHandler): HandlerRoute {
    const { type, key, method, names, transport } = handler;
    const [name] = names;
    const own: RouteMetadata | undefined = Reflect.getMetadata(ROUTE_METADATA, method);
    const shared: RouteMetadata | undefined = Reflect.getMetadata(ROUTE_METADATA, type);
    const sites = sitesOfMethod(type.prototype, key);
    const namesake = sites.find((site) => !site.isImplicit && site.resourceName === name);
    const isMethod = namesake !== undefined;
    const [outer, inner] = [shared, own].map((metadata) => (metadata === SKIP ? undefined : metadata));
    if ((inner?.whenLimited ?? inner?.whenKeyLimited) !== undefined && transport.receiptOf === undefined) {
      throw new TypeError(`${type.name}.${key} handles no events, so whenLimited and whenKeyLimited would do nothing.`);
    }
    const isOneWay = transport.isOneWay?.(handler) === true;
    const route = { handler, transport, name, isMethod, isOneWay, choices: mergeChoices(inner, outer, this.events) };
    const hasOwnUses = sites.some(({ uses }) => uses.some(({ isAroundMethod }) => !isAroundMethod));
    if (own === SKIP && hasOwnUses) throw new TypeError(`${type.name}.${key} has @SkipSentinel and limits. Keep one.`);
    if ((own ?? shared) === SKIP && !hasOwnUses) {
      return { ...route, priority: undefined, stages: this.stagesOf(), operation: CLIENT_CALL };
    }
    const rules = { ...outer?.rules, ...inner?.rules };
    const owner = `@SentinelRoute on ${type.name}.${key}`;
    if (Object.keys(rules).length > 0) this.engine.registry.declare(owner, name, rules);
    const { translation, options } = this.declarePlain(handler, usesOf(sites));
    if (isMethod && Object.keys(translation.lookups).length > 0) {
      throw new TypeError(
        `${type.name}.${key} has a function in its limits, so its @SentinelResource needs another name.`,
      );
    }
    this.declareDefaults(handler, { ...rules, ...translation.rules, ...namesake?.options.rules });
    const { rules: _rules, priority, ...failurePolicy } = { ...outer, ...inner };
    const operation = { ...CLIENT_CALL, ...failurePolicy, isFailure: options.isFailure ?? failurePolicy.isFailure };
    Object.assign(route, { lookups: translation.lookups });
    const entered = isMethod ? [] : [name];
    // An event is no part of the traffic that `*` is about, so it meets only the rules that were meant for it.
    if (isOneWay) return { ...route, priority, operation, stages: this.stagesOf(...entered) };
    return { ...route, priority: priority ?? 'normal', operation, stages: this.stagesOf(...entered, ALL_ROUTES) };
  }

  private declarePlain({ transport, type, key, names: [name] }: RouteHandler, all: PlainUse[]): Translated {
    const uses = all.filter(({ isAroundMethod }) => !isAroundMethod);
    const isWeb = transport.httpRequestOf !== undefined;
    if (isWeb && !uses.some(({ decorator }) => decorator === 'RateLimit')) {
      uses.push(...this.options.rateLimit.map((limit) => rateLimitUse(DEFAULT_LIMIT, limit)));
    }
    return declareUses(uses, { engine: this.engine, owner: `${type.name}.${key}`, resource: name, isWeb });
  }

  private stagesOf(...names: string[]): RouteStages {
    return new RouteStages(
      names.map((name) => this.engine.resources.declare(name)),
      this.options.keys,
    );
  }

  /** Not for messages and events: a limit that was meant for web clients would silently drop them. */
  private declareDefaults({ transport, names: [name] }: RouteHandler, own: Record<string, unknown>): void {
    if (transport.httpRequestOf === undefined) return;
    const defaults = Object.entries(this.options.defaultRules!).filter(([kind]) => own[kind] === undefined);
    if (defaults.length > 0) this.engine.registry.declare(DEFAULT_RULES, name, Object.fromEntries(defaults));
  }
}
