import type { CallHandler, CanActivate, ExecutionContext, NestInterceptor } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { Observable } from 'rxjs';
import type { Engine } from '../../core/engine.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import { isThenable } from '../../kernel/util/promises.js';
import { messageOf } from '../../kernel/util/text.js';
import { allSites } from '../methods/declarations.js';
import { Ambient } from './ambient.js';
import { Exchange } from './exchange.js';
import { GraphqlEndpoints } from './graphql/endpoints.js';
import { scanClasses } from './handlers.js';
import type { HttpOptions } from './http-options.js';
import { Front } from './http/front.js';
import { enhanceMessageHandlers } from './message-enhancers.js';
import { readMethods } from './methods.js';
import { watchGuards } from './postponement.js';
import { RefusalLog } from './refusal-log.js';
import { RequestReader } from './request-reader.js';
import { Routes } from './routes.js';
import { RuleVetting } from './rule-vetting.js';
import { type Carrier, EXCHANGE, provideSignals, wantsSignals } from './signal-parameter.js';
import { TRANSPORTS } from './transports.js';

export const REQUESTS = Symbol.for('nestjs-sentinel.requests');

/** An app's stages. It is the guard and the interceptor of every handler, and meeting it twice counts nothing twice. */
export class Requests implements CanActivate, NestInterceptor {
  readonly ambient: Ambient;
  readonly front: Front;
  readonly hasKeyFunctions: boolean;
  private readonly log: RefusalLog;
  private routes: Routes | undefined = undefined;

  constructor(
    readonly engine: Engine,
    readonly options: HttpOptions,
    private readonly modules: ModulesContainer,
    private readonly config: ApplicationConfig,
    adapterHost: HttpAdapterHost,
  ) {
    this.hasKeyFunctions = Object.keys(options.keys ?? {}).length > 0;
    if (this.hasKeyFunctions) watchGuards();
    this.ambient = new Ambient(engine);
    this.log = new RefusalLog(engine);
    this.front = new Front(this, adapterHost, config);
    // Nest adds APP_GUARDs and APP_INTERCEPTORs once all providers are made, so these come first.
    config.addGlobalGuard(this);
    config.addGlobalInterceptor(this);
  }

  /** What must be done before Nest binds any handler, which a hybrid app does ahead of all lifecycle hooks. */
  async prepare(): Promise<this> {
    // Naming every HTTP route is most of what a scan costs, and few of them matter here.
    const toPrepare = TRANSPORTS.filter(({ prepare }) => prepare !== undefined);
    const classes = scanClasses(this.modules, this.config, (type) => (wantsSignals(type) ? TRANSPORTS : toPrepare));
    const handlers = classes.flatMap((appClass) => appClass.handlers);
    provideSignals(handlers);
    const transports = new Set(handlers.map(({ transport }) => transport));
    if ([...transports].some(({ type }) => type === 'ws' || type === 'rpc')) enhanceMessageHandlers(this.modules, this);
    for (const transport of transports) await transport.prepare?.();
    return this;
  }

  /** Learns the routes, once the app has its prefix and versioning. Throws if a rule cannot work with them. */
  start(): Routes {
    if (this.routes !== undefined) return this.routes;
    const { engine, options } = this;
    const classes = scanClasses(this.modules, this.config);
    const routes = new Routes(classes, engine, options.defaultRules);
    const sites = classes.flatMap(({ type }) => allSites(type.prototype));
    const vetting = new RuleVetting(routes.all, sites, options);
    const warnOfOrigins = readMethods(sites, engine, options);
    const vet: typeof vetting.vet = (rules) => {
      vetting.vet(rules);
      warnOfOrigins(rules);
    };
    engine.registry.vet = vet;
    vet(engine.registry.effective().map(({ kind, rule }) => [{ name: kind }, [rule]]));
    this.ambient.staged = vetting.staged;
    this.front.start(routes.all, new GraphqlEndpoints(this.modules, this.config, routes.all));
    return (this.routes = routes);
  }

  close(): void {
    this.log.flush();
    this.ambient.stop();
  }

  canActivate(context: ExecutionContext): true | Promise<true> {
    const exchange = this.exchangeOf(context);
    return exchange === undefined || exchange.hasMetEarlyRules || exchange.meetEarlyRules();
  }

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> {
    const exchange = this.exchangeOf(context);
    if (exchange === undefined || exchange.hasMetLateRules) return next.handle();
    exchange.hasMetLateRules = true;
    return new Observable((subscriber) => exchange.serve(next, subscriber));
  }

  readerOf(request: object): RequestReader {
    return new RequestReader(request, this.options, this.engine);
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

  private exchangeOf(context: ExecutionContext): Exchange | undefined {
    // A hybrid app's microservices may be listening before the app is initialised.
    const route = this.start().find(context);
    if (route === undefined) return undefined;
    const carrier: Carrier = route.handler.transport.carrierOf(context);
    const known = carrier[EXCHANGE];
    return known?.route === route ? known : (carrier[EXCHANGE] = new Exchange(this, route, context));
  }
}
