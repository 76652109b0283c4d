import { metrics, type MeterProvider } from '@opentelemetry/api';
import { engineOf } from '../../core/engine.js';
import type { Sentinel } from '../../core/sentinel.js';
import { ANYTHING, checkOptions } from '../../kernel/util/options.js';
import { observeMetrics } from './instruments.js';
import { addToActiveSpan } from './span-events.js';

/** What `instrumentSentinel` and `SentinelOtelModule.forRoot` take. */
export interface SentinelOtelOptions {
  /** Default: the global one, which must be registered by now. */
  meterProvider?: MeterProvider;
}

/**
 * Reports the metrics to OpenTelemetry, and adds refusals, retries and fallbacks to their caller's active span.
 * @returns What ends it. Closing the sentinel does so too.
 */
export function instrumentSentinel(sentinel: Sentinel, options: SentinelOtelOptions = {}): () => void {
  checkOptions('nestjs-sentinel/otel', options, { meterProvider: ANYTHING });
  const engine = engineOf(sentinel);
  const stopObserving = observeMetrics(engine, (options.meterProvider ?? metrics).getMeter('nestjs-sentinel'));
  engine.timesEveryCall = true;
  engine.processMetrics.acquire();
  engine.events.tracers++;
  const subscription = sentinel.events.subscribe(addToActiveSpan);
  subscription.add(() => {
    engine.events.tracers--;
    engine.processMetrics.release();
    stopObserving();
  });
  return () => subscription.unsubscribe();
}
