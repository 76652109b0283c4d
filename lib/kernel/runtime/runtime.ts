import type { AsyncLocalStorage } from 'node:async_hooks';
import { type CallContext, NO_CONTEXT } from '../context.js';
import { createErrorFactory, type ErrorFactory } from '../errors/error-factory.js';
import type { ErrorPolicy } from '../errors/outcome.js';
import type { RefusalListener } from '../errors/refusal.js';
import type { BaseRule } from '../policy.js';
import { ProcessMetrics } from '../stats/process-metrics.js';
import { RecentLatency } from '../stats/recent-latency.js';
import type { Clock, Timer } from '../time/clock.js';
import { LinkedList } from '../util/linked-list.js';
import { checkOption, oneOf } from '../util/options.js';
import { messageOf } from '../util/text.js';
import type { Wait } from '../waiting/wait.js';
import { Events } from './events.js';
import { Resource } from './resource.js';
import { Resources } from './resources.js';

/** `'dry-run'` reports what the rules would refuse. `'off'` applies no rule. Statistics and fallbacks work in all. */
export type Mode = 'enforce' | 'dry-run' | 'off';

/** Where the engine writes. `console` and Nest's `Logger` both fit. */
export interface SentinelLogger {
  /** A change of rules, or a recovery. */
  log(message: string): void;
  /** A rule or a call that is probably not what was meant, or a breaker that has opened. */
  warn(message: string): void;
  /** A source or the store has failed. */
  error(message: string): void;
}

export const MODE = oneOf('enforce', 'dry-run', 'off');
const SWEEP_INTERVAL_MS = 10_000;
const MAX_WARNINGS = 1000;
const PLAIN_ERRORS = createErrorFactory();

/** The state that all calls of one `Sentinel` share. */
export class Runtime {
  readonly events = new Events((error) => {
    this.warnOnce(`subscriber ${messageOf(error)}`, `A subscriber to sentinel.events threw: ${messageOf(error)}`);
  });
  readonly resources = new Resources(this);
  /** Stands for all inbound calls together. Its policies apply to each of them. */
  readonly inbound: Resource;
  readonly inboundLatency = new RecentLatency();
  readonly processMetrics: ProcessMetrics;
  readonly waits = new LinkedList<Wait>();
  errors: ErrorFactory = PLAIN_ERRORS;
  /** Where the request that a call serves can be found, while a rule needs it. */
  contextSource: { getStore(): CallContext | undefined } | undefined = undefined;
  /** Made when the app first supplies a request's values. */
  suppliedContexts: AsyncLocalStorage<CallContext> | undefined = undefined;
  refusalListener: RefusalListener | undefined = undefined;
  errorPolicy: ErrorPolicy = {};
  mode: Mode = 'enforce';
  isClosed = false;
  /** Set by whoever exports or charts latencies. */
  timesEveryCall = false;
  /** How many attempts have started. */
  sequence = 0;
  /** Whether the app marks calls of its own as inbound. Inside a request, those must not count a second time. */
  hasInboundCalls = false;
  private readonly warned = new Set<string>();
  private sweeper: Timer;

  constructor(
    readonly clock: Clock,
    readonly logger: SentinelLogger,
  ) {
    this.inbound = new Resource(this, '');
    this.processMetrics = new ProcessMetrics(clock);
    this.sweeper = sweepLater(new WeakRef(this), clock);
  }

  get currentContext(): CallContext {
    return this.suppliedContexts?.getStore() ?? this.contextSource?.getStore() ?? NO_CONTEXT;
  }

  setMode(mode: Mode): void {
    checkOption('Sentinel', 'mode', mode ?? null, MODE);
    this.mode = mode;
    this.inbound.replan();
    this.resources.invalidateAll();
  }

  /** Whether the rule only reports what it would refuse. */
  isDryRun(rule: BaseRule): boolean {
    return rule.dryRun === true || this.mode === 'dry-run';
  }

  warnOnce(key: string, message: string): void {
    if (this.warned.has(key)) return;
    if (this.warned.size >= MAX_WARNINGS) this.warned.clear();
    this.warned.add(key);
    this.logger.warn(message);
  }

  sweep(): void {
    const now = this.clock.now();
    this.inbound.sweep(now);
    for (const resource of this.resources.all()) resource.sweep(now);
    this.sweeper = sweepLater(new WeakRef(this), this.clock);
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.sweeper.cancel();
    // Newest first, so that nobody is handed the place of a call that was refused ahead of it.
    while (this.waits.last !== undefined) this.waits.last.close();
    for (const { policies } of [this.inbound, ...this.resources.all()]) for (const policy of policies) policy.dispose();
    this.events.close();
  }
}

/** Through a weak reference, so that a runtime that nobody closed can still be collected. */
function sweepLater(runtime: WeakRef<Runtime>, clock: Clock): Timer {
  return clock.setTimer(SWEEP_INTERVAL_MS, () => runtime.deref()?.sweep(), false);
}
