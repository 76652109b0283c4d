import type { Engine } from '../../core/engine.js';
import { quote } from '../../kernel/util/text.js';
import { ApiError } from '../api-error.js';
import type { Figures, InstanceRow, ResourceRow } from '../contract.js';
import { mergeFigures, mergeResources } from './merge.js';
import type { Monitor } from './monitor.js';

/** Tells our messages from an app's own, and from those of a version that spoke otherwise. */
export const PROTOCOL = 'dashboard/1';
const WATCH_MS = 10_000;
const MAX_WATCHED = 3;
const MAX_RESOURCES = 300;
/** Of the 128 KiB that a report may have. */
const MAX_BYTES = 120_000;

interface Report {
  protocol: typeof PROTOCOL;
  instance: InstanceRow;
  resources: ResourceRow[];
  overall: Figures;
  watched: [name: string, figures: Figures][];
}

/** The figures of this instance, of another, or of all added up. */
export class FleetView {
  /** Resources that someone is looking at, and until when. Only their figures go into the report. */
  private readonly watched = new Map<string, number>();

  constructor(
    private readonly engine: Engine,
    private readonly monitor: Monitor,
  ) {
    engine.fleet?.setReport(() => this.report());
    engine.fleet?.onCommand((command) => {
      const { protocol, watch } = (command ?? {}) as { protocol?: string; watch?: unknown };
      if (protocol === PROTOCOL && typeof watch === 'string') this.watch(watch);
    });
  }

  async resources(instance: string | undefined): Promise<ResourceRow[]> {
    const reports = await this.othersReports();
    const own = (): ResourceRow[] => this.monitor.resources();
    return mergeResources(this.choose(instance, own, reports, ({ resources }) => resources));
  }

  async figures(
    instance: string | undefined,
    name: string | undefined,
  ): Promise<Figures & { instances: InstanceRow[] }> {
    const { monitor, engine } = this;
    // If it is lost, the next poll sends it again.
    if (name !== undefined) engine.fleet?.broadcast({ protocol: PROTOCOL, watch: name }).catch(() => {});
    const reports = await this.othersReports();
    const figuresIn = ({ overall, watched }: Report): Figures => {
      if (name === undefined) return overall;
      const refusals = overall.refusals.filter(({ resource }) => resource === name);
      return new Map(watched).get(name) ?? { second: overall.second, points: [], refusals, keys: [] };
    };
    const instances = [monitor.instance(), ...reports.map((report) => report.instance)];
    return {
      ...mergeFigures(this.choose(instance, () => monitor.figures(name), reports, figuresIn)),
      instances: instances.sort((a, b) => a.id.localeCompare(b.id)),
    };
  }

  private choose<T>(id: string | undefined, own: () => T, reports: Report[], read: (report: Report) => T): T[] {
    if (id === undefined) return [own(), ...reports.map(read)];
    if (id === this.monitor.id) return [own()];
    const report = reports.find(({ instance }) => instance.id === id);
    if (report === undefined) throw new ApiError(404, `No instance ${quote(id)} is reporting.`);
    return [read(report)];
  }

  /** None while the store is down, which the overview tells. */
  private async othersReports(): Promise<Report[]> {
    const all = (await this.engine.fleet?.reports().catch(() => [])) ?? [];
    const others = all.filter(({ id }) => id !== this.monitor.id).map(({ report }) => report as Report | undefined);
    return others.filter((report): report is Report => report?.protocol === PROTOCOL);
  }

  private watch(name: string): void {
    this.watched.delete(name);
    this.watched.set(name, this.engine.clock.now() + WATCH_MS);
    if (this.watched.size > MAX_WATCHED) this.watched.delete(this.watched.keys().next().value!);
  }

  private report(): Report {
    const { monitor, watched } = this;
    for (const [name, until] of watched) if (until <= this.engine.clock.now()) watched.delete(name);
    const heat = ({ breaker, blocked, failed, passed }: ResourceRow): number =>
      (breaker === 'open' ? 1e12 : 0) + (blocked + failed) * 1e6 + passed;
    const report: Report = {
      protocol: PROTOCOL,
      instance: monitor.instance(),
      resources: monitor
        .busyResources()
        .sort((a, b) => heat(b) - heat(a))
        .slice(0, MAX_RESOURCES),
      overall: monitor.figures(undefined),
      watched: Array.from(watched.keys(), (name) => [name, monitor.figures(name)]),
    };
    const figures = [report.overall, ...report.watched.map(([, each]) => each)];
    const lists = [report.resources, ...figures.flatMap(({ refusals, keys }) => [refusals, keys])];
    while (Buffer.byteLength(JSON.stringify(report)) > MAX_BYTES && lists.some(({ length }) => length > 0)) {
      for (const list of lists) list.length = Math.floor(list.length * 0.75);
    }
    return report;
  }
}
