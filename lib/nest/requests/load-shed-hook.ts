import type { ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost } from '@nestjs/core';
import { NO_CONTEXT } from '../../kernel/context.js';
import { BlockException } from '../../kernel/errors/exceptions.js';
import { ALL_ROUTES } from '../../rules/registry.js';
import { onAdapter } from '../compat/adapters.js';
import { contextWithoutHandler } from '../compat/enhancers.js';
import { type GraphqlEndpoints, graphqlErrorOf } from '../transports/graphql/endpoints.js';
import { ExpressPlatform } from '../transports/http/express.js';
import { FastifyPlatform } from '../transports/http/fastify.js';
import { OwnEndpoints, type OwnHandler } from '../transports/http/own-endpoints.js';
import type { Hook, Platform } from '../transports/http/platform.js';
import { type AdapterResponse, watchResponse } from '../transports/http/response.js';
import { setRetryAfter } from '../transports/http/retry-after.js';
import { httpTransport } from '../transports/http/transport.js';
import { INBOUND, InboundCall } from './inbound-call.js';
import { Priorities } from './priorities.js';
import { RequestReader } from './request-reader.js';
import { RequestScope } from './request-scope.js';
import type { Requests } from './requests.js';
import { SKIP } from './route-options.js';
import type { Route, Routes } from './routes.js';

/** What happens to HTTP requests outside Nest's router: the system stage, before a body is read, and unknown URLs. */
export class LoadShedHook {
  private unknownUrls: Route | undefined = undefined;
  private platform: Platform | undefined = undefined;
  private priorities: Priorities | undefined = undefined;
  private graphql: GraphqlEndpoints | undefined = undefined;
  private readonly own = new OwnEndpoints();

  constructor(
    private readonly requests: Requests,
    private readonly adapterHost: HttpAdapterHost,
    private readonly config: ApplicationConfig,
  ) {
    onAdapter(adapterHost, (adapter) => {
      if (adapter.getType() === 'express') this.platform = new ExpressPlatform(adapter);
      if (adapter.getType() === 'fastify') this.platform = new FastifyPlatform(adapter.getInstance());
      if (this.platform?.installsFirst) this.platform.install(this.hook);
    });
  }

  /** The system stage of a call that has reached its route. Undefined if no system rule applies to it. */
  enter({ priority, transport }: Route, context: ExecutionContext): InboundCall | undefined {
    const { engine } = this.requests;
    if (engine.inbound.policies.length === 0 || priority === undefined) return undefined;
    const request: { [INBOUND]?: InboundCall } | undefined = transport.httpRequestOf?.(context);
    const isJudged = request !== undefined && this.platform !== undefined && !this.graphql?.awaitQuery(request);
    if (isJudged) return request[INBOUND]?.hold();
    const inbound = request?.[INBOUND] ?? new InboundCall(engine, priority);
    if (request !== undefined && inbound.refusal === undefined) request[INBOUND] = inbound;
    inbound.hold().finished();
    return inbound;
  }

  /** Gives an add-on `path` and all below it. To be called from its module's `configure`. */
  serve(path: string, handler: OwnHandler): void {
    this.own.add(this.platform, path, handler);
  }

  start(routes: Routes, graphql: GraphqlEndpoints): void {
    const { platform } = this;
    this.graphql = graphql;
    if (platform === undefined) return;
    const priorities = new Priorities(routes.all, this.config, this.adapterHost.httpAdapter);
    if (priorities.special.size > 0) this.priorities = priorities;
    if (this.unknownUrls !== undefined) return;
    this.unknownUrls = routes.withoutHandler(httpTransport, ALL_ROUTES);
    if (!platform.installsFirst) platform.install(this.hook);
    platform.installForUnknownUrls(this.countUnknownUrl);
  }

  private readonly hook: Hook = (request, response, next) => {
    const { requests, own } = this;
    if (own.claim(request)) return own.readBody(request, response, next);
    if (requests.engine.inbound.policies.length > 0 && !this.admits(request, response)) return;
    const { requestContext, options, engine } = requests;
    if (!requestContext.isNeeded()) return next();
    const reader = new RequestReader(request, contextWithoutHandler([request, response], 'http'), options, engine);
    requestContext.run(request, { ...NO_CONTEXT, request: reader }, next);
  };

  /** It counts against the rates of `*` as a request that a guard has rejected does. */
  private readonly countUnknownUrl: Hook = (request, response, next) => {
    if (this.unknownUrls!.stages.resources[0].policies.length === 0 || this.own.claim(request)) return next();
    const scope = new RequestScope(
      this.requests,
      this.unknownUrls!,
      contextWithoutHandler([request, response], 'http'),
    );
    const count = async (): Promise<true> => (await scope.beforeGuards()) && scope.afterGuards(false);
    count().then(
      () => next(),
      (error) => (error instanceof BlockException ? this.refuse(request, response, error) : next()),
    );
  };

  private admits(request: { [INBOUND]?: InboundCall }, response: AdapterResponse): boolean {
    const { requests, priorities, graphql } = this;
    if (graphql?.awaitQuery(request)) return true;
    const priority = (priorities && this.platform!.priorityOf(request, priorities)) ?? 'normal';
    if (priority === SKIP) return true;
    const call = new InboundCall(requests.engine, priority);
    const { refusal } = call;
    if (refusal === undefined) {
      watchResponse(response, (request[INBOUND] = call));
      return true;
    }
    requests.report(refusal, request);
    this.refuse(request, response, refusal);
    return false;
  }

  private refuse(request: object, response: AdapterResponse, refusal: BlockException): void {
    setRetryAfter(refusal, response);
    const body = this.graphql?.serve(request) ? { errors: [graphqlErrorOf(refusal)] } : refusal.response;
    this.platform!.refuse(request, response, refusal.status, JSON.stringify(body));
  }
}
