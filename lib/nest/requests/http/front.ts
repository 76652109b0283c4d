import type { ApplicationConfig, HttpAdapterHost } from '@nestjs/core';
import { NO_CONTEXT } from '../../../kernel/context.js';
import { setRetryAfter } from '../../retry-after.js';
import { type GraphqlEndpoints, graphqlErrorOf } from '../graphql/endpoints.js';
import { INBOUND, InboundCall } from '../inbound-call.js';
import type { Requests } from '../requests.js';
import { SKIP } from '../route.decorators.js';
import type { Route } from '../routes.js';
import { ExpressPlatform } from './express.js';
import { FastifyPlatform } from './fastify.js';
import { OwnEndpoints, type OwnHandler } from './own-endpoints.js';
import type { Hook, Platform } from './platform.js';
import { Priorities } from './priorities.js';
import { type AdapterResponse, watchResponse } from './response.js';

/** The system stage of HTTP requests, which runs before their bodies are read. */
export class Front {
  private platform: Platform | undefined = undefined;
  private priorities: Priorities | undefined = undefined;
  private graphql: GraphqlEndpoints | undefined = undefined;
  private readonly own = new OwnEndpoints();

  constructor(
    private readonly requests: Requests,
    private readonly adapterHost: HttpAdapterHost,
    private readonly config: ApplicationConfig,
  ) {
    // A testing module gets its adapter later, and an application context never.
    adapterHost.init$.subscribe(() => {
      const adapter = adapterHost.httpAdapter as HttpAdapterHost['httpAdapter'] | undefined;
      if (adapter?.getType() === 'express') this.platform = new ExpressPlatform(adapter.getInstance());
      if (adapter?.getType() === 'fastify') this.platform = new FastifyPlatform(adapter.getInstance());
      if (this.platform?.installsFirst) this.platform.install(this.hook);
    });
  }

  /** If not, as on any other adapter, the system rules are met in the interceptor. */
  hasJudged(request: object): boolean {
    return this.platform !== undefined && !this.graphql?.awaitQuery(request);
  }

  /** Gives an add-on `path` and all below it. To be called from its module's `configure`. */
  serve(path: string, handler: OwnHandler): void {
    this.own.add(this.platform, path, handler);
  }

  start(routes: readonly Route[], graphql: GraphqlEndpoints): void {
    this.graphql = graphql;
    if (this.platform === undefined) return;
    const priorities = new Priorities(routes, this.config, this.adapterHost.httpAdapter);
    if (priorities.special.size > 0) this.priorities = priorities;
    if (!this.platform.installsFirst) this.platform.install(this.hook);
  }

  private readonly hook: Hook = (request, response, next) => {
    const { requests, own } = this;
    if (own.claim(request)) return own.readBody(request, response, next);
    if (requests.engine.inbound.policies.length > 0 && !this.admits(request, response)) return;
    if (!requests.ambient.isNeeded()) return next();
    requests.ambient.run(request, { ...NO_CONTEXT, request: requests.readerOf(request) }, next);
  };

  private admits(request: { [INBOUND]?: InboundCall }, response: AdapterResponse): boolean {
    const { requests, priorities, graphql } = this;
    if (graphql?.awaitQuery(request)) return true;
    const standing = (priorities && this.platform!.standingOf(request, priorities)) ?? 'normal';
    if (standing === SKIP) return true;
    const call = new InboundCall(requests.engine, standing);
    const { refusal } = call;
    if (refusal === undefined) {
      watchResponse(response, (request[INBOUND] = call));
      return true;
    }
    requests.report(refusal, request);
    setRetryAfter(refusal, response);
    const body = graphql?.serve(request) ? { errors: [graphqlErrorOf(refusal)] } : refusal.response;
    this.platform!.refuse(request, response, refusal.status, JSON.stringify(body));
    return false;
  }
}
