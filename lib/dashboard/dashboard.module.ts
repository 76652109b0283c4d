import { ConfigurableModuleBuilder, Inject, Module, Optional } from '@nestjs/common';
import type {
  CanActivate,
  ConfigurableModuleAsyncOptions,
  NestModule,
  OnApplicationShutdown,
  Type,
} from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { isObservable, lastValueFrom } from 'rxjs';
import { Sentinel } from '../core/sentinel.js';
import { ANYTHING, BOOLEAN, checkOptions, type Expectation } from '../kernel/util/options.js';
import { messageOf } from '../kernel/util/text.js';
import { bearerCheck, isStrongToken } from '../nest/bearer-token.js';
import { type Requests, REQUESTS } from '../nest/requests/requests.js';
import { checkPath, type OwnRequest } from '../nest/transports/http/own-endpoints.js';
import { ApiError } from './api-error.js';
import { DashboardServer } from './server.js';

/** `token`, `guard` or both must be set. With both, a request must satisfy both. */
export interface SentinelDashboardOptions {
  /** What callers send as `Authorization: Bearer <token>`: at least 16 visible ASCII characters. */
  token?: string;
  /** A guard of the app's own. A class is built by Nest, and can inject from global modules and from `imports`. */
  guard?: Type<CanActivate> | CanActivate;
  /** Where the page is. The app's global prefix and versioning do not apply. Default `'/sentinel'`. */
  path?: string;
  /** Refuses every change. Default false. */
  readOnly?: boolean;
}

/** `useFactory` with `inject`, or `useClass` or `useExisting` with a `createDashboardOptions()` method. */
export type SentinelDashboardAsyncOptions = ConfigurableModuleAsyncOptions<
  SentinelDashboardOptions,
  'createDashboardOptions'
>;

const NAME = 'SentinelDashboardModule';
const OPTIONS = Symbol('nestjs-sentinel.dashboard-options');

const { ConfigurableModuleClass } = new ConfigurableModuleBuilder<SentinelDashboardOptions>({
  optionsInjectionToken: OPTIONS,
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createDashboardOptions')
  .build();

const GUARD: Expectation = [
  (value) => typeof value === 'function' || typeof (value as CanActivate | null)?.canActivate === 'function',
  'a guard or its class',
];

function checkAccess(options: SentinelDashboardOptions): void {
  checkOptions(NAME, options, { token: ANYTHING, guard: GUARD, path: ANYTHING, readOnly: BOOLEAN });
  const { token, guard } = options;
  // A token that is undefined, as an unset variable gives it, must not quietly leave the guard alone.
  if (('token' in options || guard === undefined) && !isStrongToken(token)) {
    throw new TypeError(
      `${NAME} needs a token of at least 16 visible ASCII characters, or a guard in its place, since whoever reaches ` +
        'the dashboard can change the rules. Make a token with: openssl rand -hex 24',
    );
  }
}

/** Serves a page at `/sentinel` that shows what the rules are doing and changes them, and its JSON API. */
@Module({})
export class SentinelDashboardModule extends ConfigurableModuleClass implements NestModule, OnApplicationShutdown {
  private readonly options: SentinelDashboardOptions;
  private readonly path: string;
  private readonly requests: Requests;
  private readonly server: DashboardServer;

  /** @internal */
  constructor(
    @Inject(ModuleRef) private readonly moduleRef: ModuleRef,
    @Optional() @Inject(OPTIONS) options?: SentinelDashboardOptions,
    @Optional() @Inject(Sentinel) sentinel?: Sentinel,
    @Optional() @Inject(REQUESTS) requests?: unknown,
  ) {
    super();
    checkAccess((this.options = options ?? {}));
    if (sentinel === undefined) throw new Error(`${NAME} needs SentinelModule.forRoot() in the root module.`);
    const { token, path = '/sentinel', readOnly = false } = this.options;
    this.path = checkPath(path, NAME);
    this.requests = requests as Requests;
    this.server = new DashboardServer(sentinel, token === undefined ? undefined : bearerCheck(token, NAME), readOnly);
  }

  /** Called by Nest. */
  async configure(): Promise<void> {
    const { guard } = this.options;
    const instance = typeof guard === 'function' ? await this.moduleRef.create(guard) : guard;
    this.requests.loadShedHook.serve(this.path, (request) =>
      this.server.answer(request, () => this.ask(instance, request)),
    );
    this.server.monitor.start();
  }

  /** Called by Nest. */
  onApplicationShutdown(): void {
    this.server.monitor.stop();
  }

  private async ask(guard: CanActivate | undefined, { native }: OwnRequest): Promise<void> {
    if (guard === undefined) return;
    try {
      const verdict = await guard.canActivate(new ExecutionContextHost(native, SentinelDashboardModule, this.ask));
      if (isObservable(verdict) ? await lastValueFrom(verdict) : verdict) return;
    } catch (error) {
      const isRefusal = typeof (error as { getStatus?: unknown } | undefined)?.getStatus === 'function';
      if (!isRefusal)
        this.requests.engine.warnOnce('dashboard guard', `The dashboard's guard threw: ${messageOf(error)}`);
    }
    throw new ApiError(403, "The app's guard has refused this request. Sign in to the app, and try again.");
  }
}
