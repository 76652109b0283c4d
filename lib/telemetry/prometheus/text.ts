import { engineOf } from '../../core/engine.js';
import type { Sentinel } from '../../core/sentinel.js';
import { collect, type Collector } from '../collect.js';
import type { HistogramPart, Labels, Metric } from '../metric.js';
import { METRICS } from '../metrics.js';

/** The `Content-Type` of `prometheusText`. */
export const PROMETHEUS_CONTENT_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

const spellings = new WeakMap<Labels, string>();

function spell(labels: Labels): string {
  const escaped = (value: string): string => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');
  return Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`).join(',');
}

function spellConstant(labels: Labels): string {
  let spelling = spellings.get(labels);
  if (spelling === undefined) spellings.set(labels, (spelling = spell(labels)));
  return spelling;
}

/** The format wants all lines of a metric together. */
class Family {
  readonly name: string;
  readonly pieces: string[] = [];
  lines: string[] = [];

  constructor(private readonly metric: Metric) {
    const { name, unit, type } = metric;
    this.name = `${name.replaceAll('.', '_')}${unit === 's' ? '_seconds' : ''}${type === 'counter' ? '_total' : ''}`;
  }

  flush(): void {
    const { name, metric, pieces, lines } = this;
    if (lines.length === 0) return;
    if (pieces.length === 0) pieces.push(`# HELP ${name} ${metric.help}\n# TYPE ${name} ${metric.type}\n`);
    pieces.push(lines.join(''));
    this.lines = [];
  }
}

class Exposition implements Collector {
  readonly families = new Map(METRICS.map((metric) => [metric, new Family(metric)]));
  private resource = '';

  enter(resource: string): void {
    this.resource = spell({ resource });
  }

  observe(metric: Metric, value: number, labels: Labels | undefined, part: HistogramPart | undefined): void {
    const { name, lines } = this.families.get(metric)!;
    const own = labels === undefined ? '' : spellConstant(labels);
    const all = this.resource && own ? `${this.resource},${own}` : this.resource || own;
    lines.push(`${part === undefined ? name : `${name}_${part}`}${all && `{${all}}`} ${value}\n`);
  }

  pause(): void {
    for (const family of this.families.values()) family.flush();
  }
}

/** The text in pieces, each small enough to encode without holding up the event loop. */
export async function prometheusPieces(sentinel: Sentinel): Promise<string[]> {
  const exposition = new Exposition();
  await collect(engineOf(sentinel), exposition);
  exposition.pause();
  return [...exposition.families.values()].flatMap(({ pieces }) => pieces);
}

/** The metrics in Prometheus's text format, for an app that has an endpoint of its own. */
export async function prometheusText(sentinel: Sentinel): Promise<string> {
  return (await prometheusPieces(sentinel)).join('');
}
