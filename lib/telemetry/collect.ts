import { setImmediate } from 'node:timers/promises';
import type { Engine } from '../core/engine.js';
import type { Resource } from '../kernel/runtime/resource.js';
import { Ledger } from './ledger.js';
import type { HistogramPart, Labels, Metric } from './metric.js';
import { CALL_METRICS, PROCESS_METRICS, REFUSAL_METRICS, RULE_METRICS } from './metrics.js';

const RESOURCES_PER_TURN = 200;

/** An exporter's side of one collection. */
export interface Collector {
  /** The series that follow are this resource's. Those before the first call are the process's. */
  enter(resource: string): void;
  observe(metric: Metric, value: number, labels: Labels | undefined, part: HistogramPart | undefined): void;
  /** The event loop is about to get a turn. */
  pause?(): void;
}

/** UTF-8 has no lone surrogates, and would make one series of names that differ only in them. */
function wellFormed(name: string): string {
  return name.replace(/[\p{Cs}\uFFFD]/gu, (found) => `\uFFFD${found.charCodeAt(0).toString(16)}`);
}

/** Reads every metric, and lets the event loop run in between. Each resource is read at one instant. */
export async function collect(engine: Engine, collector: Collector): Promise<void> {
  const read = <Subject>(metrics: readonly Metric<Subject>[], subject: Subject): void => {
    for (const metric of metrics) {
      metric.read(subject, (value, labels, part) => collector.observe(metric, value, labels, part));
    }
  };
  const ledger = Ledger.of(engine);
  const readResource = (resource: Resource): void => {
    collector.enter(wellFormed(resource.name));
    if (ledger.follow(resource)) read(CALL_METRICS, { resource, totals: resource.stats.totals() });
    read(RULE_METRICS, resource);
  };

  read(PROCESS_METRICS, engine);
  // Requests are shed before they have a route. As calls, the routes count them.
  read(REFUSAL_METRICS, { resource: engine.inbound, totals: engine.inbound.stats.totals() });
  // By name, since resources come and go between the turns.
  const names = Array.from(engine.resources.all(), ({ name }) => name);
  for (const [index, name] of names.entries()) {
    if (index > 0 && index % RESOURCES_PER_TURN === 0) {
      collector.pause?.();
      await setImmediate();
    }
    const resource = engine.resources.find(name);
    if (resource !== undefined) readResource(resource);
  }
  ledger.prune(names.length);
}
