import type { Engine } from '../../core/engine.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { ALL_ROUTES } from '../../rules/registry.js';
import type { Point } from '../contract.js';

export const HISTORY_SEC = 300;
const MAX_HISTORIES = 1000;
const WIDTH = 6;
const NO_CALLS = [0, 0, 0, 0, 0];

/** Points one after the other in a flat list, which takes a fraction of the memory of a list of lists. */
class Series {
  private readonly numbers: number[] = [];

  get length(): number {
    return this.numbers.length / WIDTH;
  }

  /** Calls since the last sample are spread evenly over the seconds that have passed. */
  add(rates: number[], from: number, to: number): void {
    for (let second = from; second <= to; second++) this.numbers.push(second, ...rates);
  }

  dropBefore(second: number): void {
    let stale = 0;
    while (this.numbers[stale] < second) stale += WIDTH;
    if (stale > 0) this.numbers.splice(0, stale);
  }

  points(): Point[] {
    const rounded = this.numbers.map((value) => Math.round(value * 1000) / 1000);
    return Array.from({ length: this.length }, (_, at) => rounded.slice(at * WIDTH, (at + 1) * WIDTH) as Point);
  }
}

interface Track {
  /** A point's counts, since the resource began. */
  totals: number[];
  rates: number[];
  activeAt: number;
}

/** The last five minutes, sampled from the counters. A call pays nothing for it, and nor does an idle resource. */
export class History {
  /** The last second that has been sampled. */
  second: number;
  private readonly overall = new Series();
  private overallRates = NO_CALLS;
  private readonly tracks = new WeakMap<Resource, Track>();
  private readonly series = new Map<string, Series>();

  constructor(private readonly engine: Engine) {
    this.second = Math.floor(engine.clock.now() / 1000) - 1;
  }

  /** Counts what has happened since the last sample, through `second`. */
  sample(second: number): void {
    const { inbound, resources } = this.engine;
    const seconds = second - this.second;
    const from = Math.max(this.second + 1, second - HISTORY_SEC + 1);
    const sum = [...NO_CALLS];
    for (const resource of [inbound, ...resources.all()]) {
      const rates = this.track(resource, second, seconds);
      if (rates === NO_CALLS) continue;
      // A request that passes these two is counted again by its route.
      if (resource === inbound || resource.name === ALL_ROUTES) sum[1] += rates[1];
      else rates.forEach((rate, index) => (sum[index] += rate));
      if (this.series.size < MAX_HISTORIES) this.keep(resource.name);
      this.series.get(resource.name)?.add(rates, from, second);
    }
    if (sum.some(Boolean)) this.overall.add(sum, from, second);
    this.overallRates = sum;
    this.second = second;
    this.overall.dropBefore(second - HISTORY_SEC + 1);
    for (const [name, series] of this.series) {
      series.dropBefore(second - HISTORY_SEC + 1);
      if (series.length === 0) this.series.delete(name);
    }
  }

  /** The last second's counts, in the order of a point. Without a resource, of all together. */
  ratesOf(resource?: Resource): number[] {
    return resource === undefined ? this.overallRates : (this.tracks.get(resource)?.rates ?? NO_CALLS);
  }

  wasActive(resource: Resource): boolean {
    return (this.tracks.get(resource)?.activeAt ?? -Infinity) > this.second - HISTORY_SEC;
  }

  /** A resource that is asked about has a history from then on, if need be in the place of the shortest. */
  pointsOf(name: string | undefined): Point[] {
    if (name === undefined) return this.overall.points();
    if (!this.series.has(name) && this.series.size >= MAX_HISTORIES) {
      const [shortest] = [...this.series].reduce((best, next) => (next[1].length < best[1].length ? next : best));
      this.series.delete(shortest);
    }
    return this.keep(name).points();
  }

  private keep(name: string): Series {
    if (!this.series.has(name)) this.series.set(name, new Series());
    return this.series.get(name)!;
  }

  private track(resource: Resource, second: number, seconds: number): number[] {
    const { passed, blocked, failed, succeeded, cancelled, latencySumMs } = resource.stats;
    const ended = succeeded + failed + cancelled;
    const track = this.tracks.get(resource);
    const last = track?.totals ?? NO_CALLS;
    if (passed === last[0] && blocked === last[1] && latencySumMs === last[3] && ended === last[4]) {
      if (track !== undefined) track.rates = NO_CALLS;
      return NO_CALLS;
    }
    const totals = [passed, blocked, failed, latencySumMs, ended];
    const wasReset = blocked < last[1] || latencySumMs < last[3] || ended < last[4];
    const rates = totals.map((total, index) => Math.max(0, wasReset ? total : total - last[index]) / seconds);
    this.tracks.set(resource, { totals, rates, activeAt: second });
    return rates;
  }
}
