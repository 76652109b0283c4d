import { AsyncLocalStorage } from 'node:async_hooks';
import cluster from 'node:cluster';
import { defer, mergeMap, type Observable } from 'rxjs';
import { type Cluster, Fleet } from '../cluster/fleet.js';
import type { ClusterStore } from '../cluster/store.js';
import { type Call, createCall } from '../kernel/call.js';
import { type CallOptions, contextOf, type Entry } from '../kernel/context.js';
import { ERROR_POLICY_OPTIONS, type ErrorPolicy } from '../kernel/errors/outcome.js';
import type { Operation } from '../kernel/operation.js';
import { observableOf } from '../kernel/runners/observable.js';
import { promiseOf, runPromise } from '../kernel/runners/promise.js';
import { withoutStream } from '../kernel/runners/streams.js';
import type { SentinelEvent } from '../kernel/runtime/events.js';
import { Resource } from '../kernel/runtime/resource.js';
import { type Mode, MODE, type SentinelLogger } from '../kernel/runtime/runtime.js';
import type { Clock } from '../kernel/time/clock.js';
import { SystemClock } from '../kernel/time/system-clock.js';
import {
  ANYTHING,
  checkOption,
  checkOptions,
  FUNCTION,
  isRecord,
  oneOf,
  type OptionSpec,
  TEXT,
} from '../kernel/util/options.js';
import { andThen, rejectSoon } from '../kernel/util/promises.js';
import { quote } from '../kernel/util/text.js';
import { keyOf } from '../policies/keys/key-reader.js';
import { RoutedCall } from '../policies/route/routed-call.js';
import { type Overload, overloadOf } from '../policies/system/overload.js';
import type { RuleDocument } from '../rules/kinds.js';
import { RuleManager } from '../rules/rule-manager.js';
import type { RuleSource } from '../rules/sources/source.js';
import { Sources } from '../rules/sources/sources.js';
import { type ConsumeOptions, type Consumption, Consumptions } from './consume.js';
import { ENGINE, Engine, ENGINE_SLOT } from './engine.js';
import { argsOf, manualCall, operationWith, RUN_BODY, type RunOptions } from './run-options.js';
import { type ResourceSnapshot, snapshotOf } from './snapshot.js';
import { type AnyFunction, type ThreadFunction, type ThreadOptions, Threads } from './threads/threads.js';
import { policiesInGroup, type Usage, usageOf } from './usage.js';

/** What `new Sentinel()` takes. Its `ErrorPolicy` judges the errors that a call's own options leave open. */
export interface SentinelOptions extends ErrorPolicy {
  /** The app's rules to begin with. */
  rules?: RuleDocument;
  /** Files and URLs whose rules are loaded by `start()`, and followed from then on. */
  sources?: readonly RuleSource[];
  /** Where rules with `clusterMode` count, such as a `RedisStore`. Without one they count in this process. */
  cluster?: ClusterStore;
  /** Default `'enforce'`. */
  mode?: Mode;
  /** Default: real time. Tests pass a `ManualClock`. */
  clock?: Clock;
  /** Default: the console, or Nest's logger under Nest. */
  logger?: SentinelLogger;
}

export const SENTINEL_OPTIONS: OptionSpec<SentinelOptions> = {
  ...ERROR_POLICY_OPTIONS,
  rules: ANYTHING,
  sources: ANYTHING,
  cluster: ANYTHING,
  mode: MODE,
  clock: ANYTHING,
  logger: ANYTHING,
};

type RouteBody = (target: string, entry: Entry) => unknown;

const IN_A_WORKER =
  'This process is a worker of node:cluster, and each worker counts by itself, so every limit is multiplied by their ' +
  'number. To share a limit, set the option cluster: new RedisStore({ client }), and clusterMode on the rule.';

function notLoaded(method: string): Error {
  return new Error(`The rules of the sources are not loaded yet. Await sentinel.start() before calling ${method}().`);
}

type Emitted<Answer> = Answer extends Observable<infer Value> ? Value : Answer;

/** Guards calls by the rules in force. All state belongs to the instance. */
export class Sentinel {
  /** Reads and changes the app's rules. */
  readonly rules: RuleManager;
  /** Refusals, fallbacks, retries, breaker changes, rule loads and the store's outages, as they happen. */
  readonly events: Observable<SentinelEvent>;
  /** @internal */
  private readonly [ENGINE]: Engine;
  /** @internal */
  readonly sources: Sources;
  private readonly threads: Threads;
  private readonly consumptions: Consumptions;

  constructor(options: SentinelOptions = {}) {
    checkOptions('Sentinel', options, SENTINEL_OPTIONS);
    const engine = (this[ENGINE] = new Engine(options.clock ?? new SystemClock(), options.logger ?? console));
    this.threads = new Threads((name, body, run) => this.run(name, body, run), engine);
    this.consumptions = new Consumptions(engine);
    this.events = engine.events.stream;
    this.rules = new RuleManager(engine.registry);
    engine.errorPolicy = options;
    engine.setMode(options.mode ?? 'enforce');
    if (options.cluster !== undefined) engine.fleet = new Fleet(engine, options.cluster);
    try {
      if (options.rules !== undefined) this.rules.load(options.rules);
      this.sources = new Sources(engine.registry, options.sources ?? []);
    } catch (error) {
      // Nobody could close it, and it would count as a live instance.
      void engine.fleet?.session.close();
      throw error;
    }
  }

  /** The store's status and the other instances. Undefined without the option `cluster`. */
  get cluster(): Cluster | undefined {
    return this[ENGINE].fleet;
  }

  /** Whether rules are enforced, on trial or off. It can be set while the app runs. */
  get mode(): Mode {
    return this[ENGINE].mode;
  }

  set mode(mode: Mode) {
    this[ENGINE].setMode(mode);
  }

  /** Whether an `adaptive` system rule is shedding now, and the event loop's delay. */
  get overload(): Overload {
    return overloadOf(this[ENGINE]);
  }

  /** Runs `body` under the resource's rules, with the handlers in `options`. */
  run<T, Blocked = never, Rescued = never>(
    name: string,
    body: (entry: Entry) => T | PromiseLike<T> | Observable<T>,
    options?: RunOptions<Blocked, Rescued>,
  ): Promise<T | Blocked | Rescued> {
    if (this.sources.isPending) return this.sources.start().then(() => this.run(name, body, options));
    try {
      checkOption('sentinel.run', 'the body', body ?? null, FUNCTION);
      const operation = operationWith(RUN_BODY, options, 'sentinel.run');
      return runPromise(this[ENGINE].resources.use(name), operation, body, argsOf(options), options) as Promise<T>;
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Runs `body` on a target that the resource's `route` rule picks, passing over those that refuse. */
  route<T, Blocked = never, Rescued = never>(
    name: string,
    body: (target: string, entry: Entry) => Observable<T>,
    options: RunOptions<Blocked, Rescued> & { returns: 'observable' },
  ): Observable<T | Emitted<Blocked> | Emitted<Rescued>>;
  route<T, Blocked = never, Rescued = never>(
    name: string,
    body: (target: string, entry: Entry) => T | PromiseLike<T> | Observable<T>,
    options?: RunOptions<Blocked, Rescued>,
  ): Promise<T | Blocked | Rescued>;
  route(name: string, body: RouteBody, { returns, ...options }: RunOptions & { returns?: 'observable' } = {}): unknown {
    const isStream = returns === 'observable';
    const invoke: Operation['invoke'] = (_self, _args, attempt) => {
      const result = body(attempt.call.self as string, attempt);
      return isStream ? result : withoutStream(result, attempt);
    };
    const newCall = (): Call => {
      checkOption('sentinel.route', 'returns', returns, oneOf('observable', 'promise'));
      checkOption('sentinel.route', 'the body', body ?? null, FUNCTION);
      const operation = operationWith({ invoke }, options, 'sentinel.route');
      return createCall(this[ENGINE].resources.use(name), operation, undefined, argsOf(options), options, RoutedCall);
    };
    const loading = (): Promise<void> | undefined => (this.sources.isPending ? this.sources.start() : undefined);
    if (isStream) return defer(() => loading() ?? [undefined]).pipe(mergeMap(() => observableOf(newCall)));
    return new Promise((resolve) => resolve(andThen(loading(), () => promiseOf(newCall()))));
  }

  /** An async function that runs a module's export on the resource's own worker threads. Throws if there is no file. */
  thread<F extends AnyFunction = (...args: unknown[]) => unknown>(
    name: string,
    options: ThreadOptions,
  ): ThreadFunction<F> {
    return this.threads.define(name, options);
  }

  /** Admits a call now or throws a `BlockException`. A call that would have to wait is refused. */
  entry(name: string, call?: CallOptions): Entry {
    if (this.sources.isPending) throw notLoaded('entry');
    const manual = manualCall(this[ENGINE].resources.use(name), call, 'sentinel.entry');
    manual.mayWait = false;
    if (manual.next() === undefined) throw manual.attempt!.error;
    return manual.attempt!;
  }

  /** Like `entry`, but waits where a rule says so. */
  async acquire(name: string, call?: CallOptions): Promise<Entry> {
    if (this.sources.isPending) await this.sources.start();
    const manual = manualCall(this[ENGINE].resources.use(name), call, 'sentinel.acquire');
    return andThen(manual.next(), (attempt) => attempt ?? rejectSoon(manual.attempt!.error));
  }

  /** Counts a call against a limit that comes with it. It needs no rule, and a refusal is no error. */
  consume(name: string, options: ConsumeOptions): Promise<Consumption> {
    return this.consumptions.consume(name, options);
  }

  /** What is used of each rate on a resource or in a group: for this key, and in total. It spends nothing. */
  async usage(name: string, key?: string | number): Promise<Usage[]> {
    checkOption('sentinel.usage', 'the name', name ?? null, TEXT);
    return usageOf(this[ENGINE], name, keyOf(key));
  }

  /** For a job: within `body`, rules read these values as they would a request's, such as `{ user: { id } }`. */
  withRequest<T>(request: object, body: () => T): T {
    checkOption('sentinel.withRequest', 'the request', request ?? null, [isRecord, 'an object']);
    const engine = this[ENGINE];
    const context = contextOf({ request }, false, engine.currentContext);
    return (engine.suppliedContexts ??= new AsyncLocalStorage()).run(context, body);
  }

  /** What has been counted about a resource. All zeros for a name that has never been called. */
  stats(name: string): ResourceSnapshot {
    const engine = this[ENGINE];
    return snapshotOf(engine.resources.find(name) ?? new Resource(engine, name));
  }

  /**
   * Forgets what was counted: everything, a resource, or one key or origin of it. Running calls keep their slots.
   * This process forgets at once. The promise is for the cluster store, and need not be awaited.
   */
  reset(name?: string, key?: string | number): Promise<void> {
    const { resources, inbound, inboundLatency, fleet } = this[ENGINE];
    const text = keyOf(key);
    // A key that is undefined by mistake must not lift everybody's limit.
    if (arguments.length > 1 && text === undefined) {
      throw new TypeError(`The key to reset is ${quote(key)}, but must be a string or a number.`);
    }
    // Only another instance may have met a name that a pattern matches.
    if (name !== undefined && fleet !== undefined) resources.obtain(name);
    const chosen = name === undefined ? [inbound, ...resources.all()] : [resources.find(name)];
    for (const resource of chosen) resource?.reset(text);
    for (const policy of name === undefined ? [] : policiesInGroup(this[ENGINE], name)) policy.reset(text);
    if (name === undefined && text === undefined) inboundLatency.forget();
    return fleet?.reset(name, text) ?? Promise.resolve();
  }

  /** Protects the decorated methods of an instance that Nest did not build. */
  bind<T extends object>(instance: T): T {
    if (this.sources.isPending) throw notLoaded('bind');
    const value = this[ENGINE].slot;
    return Object.defineProperty(instance, ENGINE_SLOT, { value, writable: true, configurable: true });
  }

  /**
   * Loads the sources, and rejects if one is bad or out of reach. Also says that the app has declared its resources, so
   * that a rule for any other is reported. Nest calls it.
   */
  async start(): Promise<void> {
    if (this.sources.isPending) await this.sources.start();
    const { fleet, registry } = this[ENGINE];
    if (fleet !== undefined) await fleet.start();
    else if (cluster.isWorker && registry.allInForce().length > 0) this[ENGINE].warnOnce('worker', IN_A_WORKER);
    registry.reportUnknownResources();
  }

  /** Refuses waiting calls, and ends all timers, sources and threads. Nest calls it after requests have drained. */
  async close(): Promise<void> {
    this.sources.close();
    this[ENGINE].close();
    await Promise.all([this.threads.close(), this[ENGINE].fleet?.session.close()]);
  }
}
