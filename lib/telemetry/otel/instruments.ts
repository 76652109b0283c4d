import type { Attributes, BatchObservableResult, Meter, Observable } from '@opentelemetry/api';
import type { Engine } from '../../core/engine.js';
import { collect } from '../collect.js';
import { HISTOGRAM_PARTS, type HistogramPart, type Metric } from '../metric.js';
import { METRICS } from '../metrics.js';

type Instruments = Map<HistogramPart | undefined, Observable>;

/** The API has no observable histogram, and recording each call would slow it. So a histogram is three counters. */
function instrumentsOf(meter: Meter, { name, type, unit, help: description }: Metric): Instruments {
  if (type === 'gauge') return new Map([[undefined, meter.createObservableGauge(name, { description, unit })]]);
  if (type === 'counter') return new Map([[undefined, meter.createObservableCounter(name, { description, unit })]]);
  return new Map(
    HISTOGRAM_PARTS.map((part) => [
      part,
      meter.createObservableCounter(`${name}.${part}`, { description, unit: part === 'sum' ? unit : undefined }),
    ]),
  );
}

/** Has the meter read the metrics whenever it collects. Returns what ends that. */
export function observeMetrics(engine: Engine, meter: Meter): () => void {
  const byMetric = new Map(METRICS.map((metric) => [metric, instrumentsOf(meter, metric)]));
  const all = [...byMetric.values()].flatMap((instruments) => [...instruments.values()]);
  const read = (result: BatchObservableResult): Promise<void> => {
    let shared: Attributes = {};
    return collect(engine, {
      enter: (resource) => (shared = { resource }),
      observe(metric, value, labels, part) {
        result.observe(byMetric.get(metric)!.get(part)!, value, labels ? { ...shared, ...labels } : shared);
      },
    });
  };
  meter.addBatchObservableCallback(read, all);
  return () => meter.removeBatchObservableCallback(read, all);
}
