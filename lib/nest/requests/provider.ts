import type { FactoryProvider } from '@nestjs/common';
import { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { engineOf } from '../../core/engine.js';
import { Sentinel } from '../../core/sentinel.js';
import { MODULE_OPTIONS, type SentinelModuleOptions } from '../module-options.js';
import { checkEventOptions } from './event-options.js';
import { checkHttpOptions } from './http-options.js';
import { REQUESTS, Requests } from './requests.js';

export const requestsProvider: FactoryProvider = {
  provide: REQUESTS,
  inject: [Sentinel, MODULE_OPTIONS, ModulesContainer, ApplicationConfig, HttpAdapterHost],
  useFactory: async (
    sentinel: Sentinel,
    { http, events }: SentinelModuleOptions,
    ...app: [ModulesContainer, ApplicationConfig, HttpAdapterHost]
  ) => new Requests(engineOf(sentinel), checkHttpOptions(http), checkEventOptions(events), ...app).prepare(),
};
