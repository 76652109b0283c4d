import { type FactoryProvider, HttpException, Logger } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { engineOf, type EngineSlot } from '../core/engine.js';
import { Sentinel, SENTINEL_OPTIONS } from '../core/sentinel.js';
import { createErrorFactory } from '../kernel/errors/error-factory.js';
import { ANYTHING, checkOptions } from '../kernel/util/options.js';
import type { RuleDocument } from '../rules/kinds.js';
import { MANAGER_CLASSES, RuleManager } from '../rules/rule-manager.js';
import { SentinelHealthIndicator } from './health-indicator.js';
import { SLOT_TOKEN } from './methods/missing-module.js';
import { MODULE_OPTIONS, type SentinelModuleOptions } from './module-options.js';
import { requestsProvider } from './requests/provider.js';
import { graphqlErrorOf } from './transports/graphql/endpoints.js';
import { isSentinelError } from './transports/public-error.js';

class PublicException extends HttpException {
  /** graphql-js copies this into the error that it sends, under any driver. */
  get extensions(): object | undefined {
    return isSentinelError(this) ? graphqlErrorOf(this).extensions : undefined;
  }
}

const httpErrors = createErrorFactory(PublicException);

async function createSentinel(
  options: SentinelModuleOptions | undefined,
  slot: Partial<EngineSlot>,
  modules: ModulesContainer,
): Promise<Sentinel> {
  const roots = [...modules.values()].filter((module) => module.providers.has(MODULE_OPTIONS)).length;
  if (roots > 1) {
    throw new Error(
      `SentinelModule.forRoot() or forRootAsync() is imported ${roots} times, which would split the app's limits. ` +
        'Keep the one in the root module: it is global.',
    );
  }
  if (typeof options !== 'object' || options === null) {
    throw new TypeError(`SentinelModule's options are ${String(options)}. Return an object from the options factory.`);
  }
  checkOptions('SentinelModule', options, { ...SENTINEL_OPTIONS, http: ANYTHING, events: ANYTHING });
  const { http: _http, events: _events, ...engineOptions } = options;
  const sentinel = new Sentinel({ ...engineOptions, logger: options.logger ?? new Logger('Sentinel') });
  slot.engine = engineOf(sentinel);
  slot.engine.errors = httpErrors;
  // Not in a lifecycle hook: a hybrid app's microservices and a testing module make calls before any hook has run.
  await sentinel.sources.start().catch(async (error: unknown) => {
    await sentinel.close();
    throw error;
  });
  return sentinel;
}

/** What the module exports to the whole app. */
export const engineProviders: FactoryProvider[] = [
  // Starts empty and depends on nothing, so that the options factory may itself inject a decorated provider.
  { provide: SLOT_TOKEN, useFactory: (): Partial<EngineSlot> => ({ engine: undefined }) },
  { provide: Sentinel, useFactory: createSentinel, inject: [MODULE_OPTIONS, SLOT_TOKEN, ModulesContainer] },
  requestsProvider,
  {
    provide: SentinelHealthIndicator,
    useFactory: (sentinel: Sentinel) => new SentinelHealthIndicator(sentinel),
    inject: [Sentinel],
  },
  { provide: RuleManager, useFactory: (sentinel: Sentinel) => sentinel.rules, inject: [Sentinel] },
  ...Object.entries(MANAGER_CLASSES).map(([name, Manager]) => ({
    provide: Manager,
    useFactory: (rules: RuleManager) => rules[name as keyof RuleDocument],
    inject: [RuleManager],
  })),
];
