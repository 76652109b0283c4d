import type { CallHandler, CanActivate, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { defer, mergeAll, type Observable } from 'rxjs';
import type { Engine } from '../../core/engine.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import { isThenable } from '../../kernel/util/promises.js';
import { messageOf } from '../../kernel/util/text.js';
import {
  contextWithoutHandler,
  follow,
  guardMessageHandlers,
  type Handle,
  installFollowing,
  isFollowed,
} from '../compat/enhancers.js';
import { beforeDestroyHooks } from '../compat/microservices.js';
import { allSites } from '../methods/declarations.js';
import { postponeRefusedJobs } from '../transports/bullmq.js';
import { GraphqlEndpoints } from '../transports/graphql/endpoints.js';
import { graphqlTransport } from '../transports/graphql/transport.js';
import { installRetryAfter } from '../transports/http/retry-after.js';
import { MESSAGING, TRANSPORTS } from '../transports/transports.js';
import { Consumer } from './consumer.js';
import { EventDelivery } from './event-delivery.js';
import type { EventOptions } from './event-options.js';
import { type AppClass, scanClasses } from './handlers.js';
import type { ValidHttpOptions } from './http-options.js';
import { LoadShedHook } from './load-shed-hook.js';
import { readMethods } from './methods.js';
import { RefusalLog } from './refusal-log.js';
import { RequestContext } from './request-context.js';
import { RequestScope } from './request-scope.js';
import { type HandlerRoute, type Route, Routes } from './routes.js';
import { RuleVetting } from './rule-vetting.js';
import { SettledRequest } from './settled-request.js';
import { provideSignals, wantsSignals } from './signal-parameter.js';
import { describeLimits } from './swagger.js';

export const REQUESTS = Symbol.for('nestjs-sentinel.requests');

/** An app's routes, and what all of their requests share. It is the first guard of every handler. */
export class Requests implements CanActivate, NestInterceptor {
  readonly requestContext: RequestContext;
  readonly loadShedHook: LoadShedHook;
  isClosing = false;
  private readonly consumers = new Map<HandlerRoute, Consumer>();
  private readonly log: RefusalLog;
  private routes: Routes | undefined = undefined;
  private graphql: GraphqlEndpoints | undefined = undefined;
  private entities: Route | undefined = undefined;

  constructor(
    readonly engine: Engine,
    readonly options: ValidHttpOptions,
    readonly events: EventOptions,
    private readonly modules: ModulesContainer,
    private readonly config: ApplicationConfig,
    adapterHost: HttpAdapterHost,
  ) {
    installFollowing();
    installRetryAfter();
    this.requestContext = new RequestContext(engine, options);
    this.log = new RefusalLog(engine);
    this.loadShedHook = new LoadShedHook(this, adapterHost, config);
    // Nest adds APP_GUARDs once all providers are made, so this one comes first.
    config.addGlobalGuard(this);
  }

  /** What must be done before Nest binds any handler, which a hybrid app does ahead of all lifecycle hooks. */
  async prepare(): Promise<this> {
    // Naming every HTTP route is most of what a scan costs, and few of them matter here.
    const classes = scanClasses(this.modules, this.config, (type) => (wantsSignals(type) ? TRANSPORTS : MESSAGING));
    const handlers = classes.flatMap((appClass) => appClass.handlers);
    provideSignals(handlers);
    describeLimits(this.modules, this.options);
    const transports = MESSAGING.filter((it) => handlers.some(({ transport }) => transport === it));
    if (transports.length > 0) guardMessageHandlers(this.modules, this);
    if (transports.some(({ receiptOf }) => receiptOf)) beforeDestroyHooks(this.modules, () => this.flushEvents());
    postponeRefusedJobs(classes.map(({ type }) => type));
    for (const transport of transports) await transport.prepare!();
    return this;
  }

  /** Learns the routes, once the app has its prefix and versioning. Throws if a rule cannot work with them. */
  start(): void {
    const { engine, options } = this;
    const classes = scanClasses(this.modules, this.config);
    const routes = (this.routes = new Routes(classes, engine, options, this.events));
    const sites = classes.flatMap(({ type }) => allSites(type.prototype));
    const vetting = new RuleVetting(routes.all, sites, options);
    const warnOfOrigins = readMethods(sites, engine, options);
    const vet: typeof vetting.vet = (rules) => {
      vetting.vet(rules);
      warnOfOrigins(rules);
    };
    engine.registry.vet = vet;
    vet(engine.registry.effective().map(({ kind, rule }) => [{ name: kind }, [rule]]));
    this.requestContext.setStaged(vetting.staged);
    const needQuery = routes.all.some(
      ({ transport, priority }) => transport === graphqlTransport && priority !== 'normal',
    );
    this.graphql = new GraphqlEndpoints(this.modules, this.config, needQuery);
    if (this.graphql.hasSubgraphs) this.entities = routes.withoutHandler(graphqlTransport, 'Query._entities');
    this.loadShedHook.start(routes, this.graphql);
  }

  /** To be called once the GraphQL schemas are built. */
  finishStart(): void {
    this.graphql?.wrapEntities((resolve) => (...args) => {
      return this.serve(this.entities!, contextWithoutHandler(args, 'graphql'), async () => resolve(...args));
    });
  }

  close(): void {
    this.log.flush();
    this.requestContext.stop();
  }

  canActivate(context: ExecutionContext): true | Promise<true> {
    const route = this.routeOf(context);
    if (route === undefined) return true;
    const receipt = route.stages.resources.length > 0 ? route.transport.receiptOf?.(context) : undefined;
    if (receipt !== undefined && (receipt.isEvent || route.isOneWay)) {
      follow(context, new EventDelivery(this.consumerOf(route), context, receipt));
      return true;
    }
    const scope = new RequestScope(this, route, context);
    const follower = receipt?.isKept ? new SettledRequest(scope, receipt) : scope;
    follow(context, follower);
    return follower.beforeGuards();
  }

  /** For a call that has not come through the guard. */
  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const route = isFollowed(context) ? undefined : this.routeOf(context);
    if (route === undefined) return next.handle();
    return defer(() => this.serve(route, context, async () => next.handle()) as Promise<Observable<unknown>>).pipe(
      mergeAll(),
    );
  }

  report(refusal: BlockException, request: object): void {
    if (this.options.onBlocked === undefined) return this.log.add(refusal);
    try {
      const result = this.options.onBlocked(refusal, request);
      if (isThenable(result)) result.then(undefined, this.onBlockedFailed);
    } catch (error) {
      this.onBlockedFailed(error);
    }
  }

  private readonly onBlockedFailed = (error: unknown): void => {
    this.engine.warnOnce('onBlocked', `http.onBlocked threw: ${messageOf(error)}`);
  };

  private consumerOf(route: HandlerRoute): Consumer {
    if (!this.consumers.has(route)) this.consumers.set(route, new Consumer(this, route));
    return this.consumers.get(route)!;
  }

  private async flushEvents(): Promise<void> {
    this.isClosing = true;
    await Promise.all(Array.from(this.consumers.values(), (consumer) => consumer.flush()));
  }

  private async serve(route: Route, context: ExecutionContext, handle: Handle): Promise<unknown> {
    const scope = new RequestScope(this, route, context);
    await scope.beforeGuards();
    await scope.afterGuards(true);
    return scope.run(handle, undefined);
  }

  private routeOf(context: ExecutionContext): HandlerRoute | undefined {
    // A hybrid app's microservices may be listening before its HTTP routes have their prefix.
    const messageHandlers = (): AppClass[] =>
      scanClasses(this.modules, this.config, () => MESSAGING).flatMap((it) =>
        it.handlers.length > 0 ? { ...it, strays: [] } : [],
      );
    return (this.routes ??= new Routes(messageHandlers(), this.engine, this.options, this.events)).find(context);
  }
}
