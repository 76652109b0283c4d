import { Sentinel } from '../../core/sentinel.js';
import { instrumentSentinel, type SentinelOtelOptions } from './instrument.js';

/** Nest's `DynamicModule`, spelled out so that this entry point and its types load without Nest. */
type OtelModuleDefinition = {
  module: typeof SentinelOtelModule;
  providers: { provide: symbol; inject: [typeof Sentinel]; useFactory(sentinel: Sentinel): unknown }[];
};

/** Calls `instrumentSentinel` for the app's `Sentinel`. Import it beside `SentinelModule.forRoot()`. */
export class SentinelOtelModule {
  /** Reports from the start of the app to its shutdown. */
  static forRoot(options?: SentinelOtelOptions): OtelModuleDefinition {
    const useFactory = (sentinel: Sentinel): unknown => instrumentSentinel(sentinel, options);
    const provide = Symbol('instrumentation');
    return { module: SentinelOtelModule, providers: [{ provide, inject: [Sentinel], useFactory }] };
  }
}
