import { type ConfigurableModuleAsyncOptions, ConfigurableModuleBuilder } from '@nestjs/common';
import type { SentinelOptions } from '../core/sentinel.js';
import type { EventOptions } from './requests/event-options.js';
import type { HttpOptions } from './requests/http-options.js';

/** The engine's options, and `http`. `logger` defaults to Nest's own. */
export interface SentinelModuleOptions extends SentinelOptions {
  /** How requests are judged, on every transport. */
  http?: HttpOptions;
  /** What becomes of the events of microservices that meet a limit. */
  events?: EventOptions;
}

/** `useFactory` with `inject`, or `useClass` or `useExisting` with a `createSentinelOptions()` method. */
export type SentinelModuleAsyncOptions = ConfigurableModuleAsyncOptions<SentinelModuleOptions, 'createSentinelOptions'>;

export const MODULE_OPTIONS = Symbol.for('nestjs-sentinel.options');

export const { ConfigurableModuleClass } = new ConfigurableModuleBuilder<SentinelModuleOptions>({
  optionsInjectionToken: MODULE_OPTIONS,
})
  .setClassMethodName('forRoot')
  .setFactoryMethodName('createSentinelOptions')
  .build();
