import type { IncomingMessage } from 'node:http';
import { type CanActivate, type DynamicModule, type ExecutionContext, ForbiddenException } from '@nestjs/common';
import { Inject, Optional } from '@nestjs/common';
import { Module, type ModuleMetadata, type Type, UnauthorizedException, UseGuards } from '@nestjs/common';
import { ANYTHING, checkOptions, TEXT } from '../../kernel/util/options.js';
import { bearerCheck } from '../../nest/bearer-token.js';
import { isLocalClient } from './local-client.js';
import { metricsController } from './metrics.controller.js';

/** With neither `token` nor `guard`, only clients on this host are answered, and none through a proxy. */
export interface SentinelPrometheusOptions {
  /** Default `'metrics'`. The app's global prefix goes before it, and no version. */
  path?: string;
  /** What a scraper must send as `Authorization: Bearer`: at least 16 visible ASCII characters. */
  token?: string;
  /** Decides who may scrape. With a token too, both must agree. */
  guard?: CanActivate | Type<CanActivate>;
  /** The modules that the guard's dependencies come from. */
  imports?: ModuleMetadata['imports'];
  /** For the handler, such as the `Public()` by which the app's global guard lets a route through. */
  decorators?: readonly MethodDecorator[];
}

const WHERE = 'SentinelPrometheusModule';
const CONFIGURED = Symbol('nestjs-sentinel.prometheus');

function requestOf(context: ExecutionContext): IncomingMessage {
  return context.switchToHttp().getRequest();
}

const localClientsOnly: CanActivate = {
  canActivate(context) {
    if (isLocalClient(requestOf(context))) return true;
    throw new ForbiddenException('Without a token, metrics are served only to direct clients on this host.');
  },
};

function tokenGuard(token: string): CanActivate {
  const holdsToken = bearerCheck(token, WHERE);
  return {
    canActivate(context) {
      if (holdsToken(requestOf(context).headers.authorization)) return true;
      context.switchToHttp().getResponse().header('WWW-Authenticate', 'Bearer');
      throw new UnauthorizedException();
    },
  };
}

/** Serves the metrics for Prometheus to scrape. Import it beside `SentinelModule.forRoot()`. */
@Module({})
export class SentinelPrometheusModule {
  constructor(@Optional() @Inject(CONFIGURED) isConfigured?: boolean) {
    if (!isConfigured) throw new Error(`${WHERE} is imported without forRoot(), which serves nothing.`);
  }

  /** Adds the route, by default `GET /metrics`. */
  static forRoot(options: SentinelPrometheusOptions = {}): DynamicModule {
    checkOptions(WHERE, options, {
      path: TEXT,
      token: ANYTHING,
      guard: ANYTHING,
      imports: ANYTHING,
      decorators: ANYTHING,
    });
    const { path = 'metrics', token, guard, imports, decorators = [] } = options;
    const guards = [...(token === undefined ? [] : [tokenGuard(token)]), ...(guard === undefined ? [] : [guard])];
    const guarded = UseGuards(...(guards.length > 0 ? guards : [localClientsOnly]));
    const controllers = [metricsController(path, [guarded, ...decorators])];
    const providers = [{ provide: CONFIGURED, useValue: true }];
    return { module: SentinelPrometheusModule, imports, controllers, providers };
  }
}
