import { hostname } from 'node:os';
import type { Engine } from '../../core/engine.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import type { Timer } from '../../kernel/time/clock.js';
import { breakersOf, breakerStateOf } from '../../policies/degrade/breaker.js';
import { overloadOf } from '../../policies/system/overload.js';
import type { Figures, InstanceRow, ResourceRow } from '../contract.js';
import { History } from './history.js';
import { Keys } from './keys.js';
import { Refusals } from './refusals.js';

/** Watches one engine, from the app's start, so that there is a past to show when the page is first opened. */
export class Monitor {
  readonly id: string;
  readonly keys: Keys;
  private readonly history: History;
  private readonly refusals = new Refusals();
  private timer: Timer | undefined;

  constructor(private readonly engine: Engine) {
    this.id = engine.fleet?.id ?? `${hostname()}-${process.pid}`;
    this.history = new History(engine);
    this.keys = new Keys(engine, this.refusals);
  }

  start(): void {
    this.engine.refusalListener = this.refusals;
    this.engine.timesEveryCall = true;
    this.engine.processMetrics.acquire();
    this.sampleLater();
  }

  stop(): void {
    if (this.timer === undefined) return;
    this.timer.cancel();
    this.timer = this.engine.refusalListener = undefined;
    this.engine.processMetrics.release();
  }

  instance(): InstanceRow {
    const { id, engine } = this;
    const [passed, blocked, failed] = this.history.ratesOf();
    const { isShedding, eventLoopDelayMs = 0 } = overloadOf(engine);
    const { mode, processMetrics } = engine;
    return { id, mode, passed, blocked, failed, isShedding, eventLoopDelayMs, cpuUsage: processMetrics.cpuUsage };
  }

  /** Of one resource, or of all. */
  figures(name: string | undefined): Figures {
    const { history } = this;
    const refusals = this.refusals.rows().filter(({ resource }) => resource === (name ?? resource));
    return { second: history.second, points: history.pointsOf(name), refusals, keys: this.keys.hottest(name) };
  }

  resources(): ResourceRow[] {
    return this.all().map((resource) => this.rowOf(resource));
  }

  /** Leaves out those that have had no call for five minutes and are in no state to mention. */
  busyResources(): ResourceRow[] {
    const now = this.engine.clock.now();
    const isBusy = (resource: Resource): boolean =>
      this.history.wasActive(resource) ||
      resource.active > 0 ||
      breakerStateOf(resource.policies, now) !== 'closed';
    return this.all()
      .filter(isBusy)
      .map((resource) => this.rowOf(resource));
  }

  private all(): Resource[] {
    const { inbound, resources } = this.engine;
    return inbound.policies.length > 0 ? [inbound, ...resources.all()] : [...resources.all()];
  }

  private rowOf(resource: Resource): ResourceRow {
    const { name, stats, scope, policies, clock } = resource;
    const [passed, blocked, failed, latencySumMs, ended] = this.history.ratesOf(resource);
    const breakers = breakersOf(policies);
    return {
      name,
      passed,
      blocked,
      failed,
      latencyMs: ended === 0 ? 0 : latencySumMs / ended,
      ended,
      active: scope.active,
      queued: stats.queued,
      breaker: breakers.length === 0 ? 'none' : breakerStateOf(breakers, clock.now()),
      isForced: breakers.some(({ forced }) => forced !== undefined),
      totals: { passed: stats.passed, blocked: stats.blocked, failed: stats.failed },
    };
  }

  private sampleLater(): void {
    const { history, engine } = this;
    const sample = (): void => {
      const second = Math.max(history.second + 1, Math.floor(engine.clock.now() / 1000) - 1);
      this.refusals.sample(second, second - history.second);
      history.sample(second);
      this.sampleLater();
    };
    this.timer = engine.clock.setTimer(Math.max(0, (history.second + 2) * 1000 - engine.clock.now()), sample, false);
  }
}
