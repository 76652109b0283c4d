import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import type { Runtime } from '../kernel/runtime/runtime.js';
import { andThen } from '../kernel/util/promises.js';
import { messageOf } from '../kernel/util/text.js';
import { CounterNames } from './counter-names.js';
import { SharedRatePolicy } from './shared-rate-policy.js';
import type { ClusterStore, Member, Message, StoreErrorPolicy, StoreSession } from './store.js';

const MAX_REPORT_BYTES = 128 * 1024;
const MAX_COMMAND_BYTES = 4096;

const MEANWHILE: Record<StoreErrorPolicy, string> = {
  local: "count against this instance's share",
  allow: 'let every call pass',
  deny: 'refuse every call',
};

/** How the cluster store is doing, as this instance sees it. */
export interface ClusterStatus {
  /** `'connecting'` until it has first answered or failed. */
  store: 'connecting' | 'up' | 'down';
  /** Why the store is down. */
  reason: string | undefined;
  /** The live instances when the store last answered, this one included. */
  instances: number;
  /** What decides while the store is down. */
  onStoreError: StoreErrorPolicy;
}

/** What a live instance has told the others. */
export interface InstanceReport {
  /** The instance's `Cluster.id`. */
  id: string;
  /** Undefined if the instance gives none. */
  report: unknown;
}

/** The instances that share a store, as one of them sees it. */
export interface Cluster {
  /** This instance's name: its host, its process id and a random suffix. */
  readonly id: string;
  /** Whether the store is up, and how many instances share it. */
  readonly status: ClusterStatus;
  /** `report` is called about once a second, and its result, at most 128 KiB of JSON, is shown to all instances. */
  setReport(report: (() => unknown) | undefined): void;
  /** Every live instance. Rejects while the store is down. */
  reports(): Promise<InstanceReport[]>;
  /** Sends at most 4 KiB of JSON to every connected instance, this one included. Rejects while the store is down. */
  broadcast(command: unknown): Promise<void>;
  /** Returns what stops the listening. */
  onCommand(listener: (command: unknown) => void): () => void;
}

/** A policy that shares its state through the store. */
export interface FleetListener {
  onMessage?(message: Message): void;
  /** The store is in reach of the listener's resource again. */
  onStoreUp?(): void;
  onStoreDown?(): void;
}

const LATE_WARNING_INTERVAL_MS = 60_000;

const fleets = new WeakMap<Runtime, Fleet>();

/** An engine's membership of a fleet. */
export class Fleet implements Cluster, Member {
  readonly id = `${hostname()}-${process.pid}-${randomBytes(4).toString('hex')}`;
  readonly session: StoreSession;
  readonly onStoreError: StoreErrorPolicy;
  readonly counterNames = new CounterNames(this);
  instances: number;
  /** Whether all of the store is out of reach. */
  isDown = false;
  private readonly lostResources = new Set<string>();
  private readonly byResource = new Map<string, Set<FleetListener>>();
  private readonly readings = new Set<Promise<void>>();
  private warnedOfLatenessAt = -Infinity;
  private hasBeenUp = false;
  private reason: string | undefined = undefined;
  private reporter: (() => unknown) | undefined = undefined;
  private readonly listeners = new Set<(command: unknown) => void>();

  constructor(
    private readonly runtime: Runtime,
    store: ClusterStore,
  ) {
    // The value is not shown: it may be a client with a password.
    if (typeof store?.open !== 'function') throw new TypeError('cluster must be a store: new RedisStore({ client }).');
    this.onStoreError = store.onStoreError;
    this.instances = store.expectedInstances;
    this.session = store.open(this);
    fleets.set(runtime, this);
  }

  static of(runtime: Runtime): Fleet | undefined {
    return fleets.get(runtime);
  }

  get status(): ClusterStatus {
    const { isImpaired, hasBeenUp, reason, instances, onStoreError } = this;
    return { store: isImpaired ? 'down' : hasBeenUp ? 'up' : 'connecting', reason, instances, onStoreError };
  }

  private get isImpaired(): boolean {
    return this.isDown || this.lostResources.size > 0;
  }

  isDownFor(resource: string): boolean {
    return this.isDown || (this.lostResources.size > 0 && this.lostResources.has(resource));
  }

  /** For what an instance should know before it serves. A failure has been reported by the store. */
  track(reading: Promise<void>): void {
    const settled = reading.catch(() => {}).finally(() => this.readings.delete(settled));
    this.readings.add(settled);
  }

  /** Resolves once the store is known to be down, or what it holds for the rules in force has been read. */
  async start(): Promise<void> {
    await this.session.started;
    await Promise.all([...this.readings, this.counterNames.pending]);
  }

  /** Returns what stops the listening. */
  listen(resource: string, listener: FleetListener): () => void {
    const listeners = this.byResource.get(resource) ?? new Set();
    this.byResource.set(resource, listeners.add(listener));
    return () => void (listeners.delete(listener) && listeners.size === 0 && this.byResource.delete(resource));
  }

  setReport(report: (() => unknown) | undefined): void {
    this.reporter = report;
  }

  async reports(): Promise<InstanceReport[]> {
    const members = await this.sessionIfUp().members();
    return members.map(([id, report]) => ({ id, report: report === undefined ? undefined : JSON.parse(report) }));
  }

  async broadcast(command: unknown): Promise<void> {
    jsonOf(command, 'A command', MAX_COMMAND_BYTES);
    await this.sessionIfUp().publish({ type: 'command', command });
  }

  onCommand(listener: (command: unknown) => void): () => void {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  }

  /** Rejects if the store cannot be reached. That is logged too, so the caller need not wait for it. */
  reset(resource: string | undefined, key: string | undefined): Promise<void> {
    const done = this.resetStore(resource, key);
    done.catch((error) => this.runtime.logger.error(`A reset holds for this instance only. ${messageOf(error)}`));
    return done;
  }

  report(): string | undefined {
    try {
      return this.reporter && jsonOf(this.reporter(), 'It', MAX_REPORT_BYTES);
    } catch (error) {
      this.runtime.warnOnce('report', `This instance's report to the fleet is left out. ${messageOf(error)}`);
      return undefined;
    }
  }

  storeUp(resource: string | undefined): void {
    const wasImpaired = this.isImpaired;
    this.hasBeenUp = true;
    this.isDown = false;
    if (resource === undefined) this.lostResources.clear();
    else this.lostResources.delete(resource);
    this.counterNames.synchronize();
    for (const listener of this.listenersOf(resource)) listener.onStoreUp?.();
    if (this.isImpaired) return;
    this.reason = undefined;
    if (wasImpaired) this.runtime.logger.log('The cluster store is up, and limits are shared again.');
    this.runtime.events.emit({ type: 'store', state: 'up' });
  }

  storeDown(explanation: string | Promise<string>, resource: string | undefined): void {
    const wasImpaired = this.isImpaired;
    if (resource === undefined) this.isDown = true;
    else this.lostResources.add(resource);
    for (const listener of this.listenersOf(resource)) listener.onStoreDown?.();
    if (wasImpaired && resource !== undefined) return;
    void andThen(explanation, (reason) => {
      const where = resource === undefined ? '' : ' for the resources on one of its servers';
      const meanwhile = `Until it is back, clusterMode rules ${MEANWHILE[this.onStoreError]}.`;
      this.reason = reason;
      this.runtime.logger.error(`The cluster store is down${where} (${reason}). ${meanwhile}`);
      this.runtime.events.emit({ type: 'store', state: 'down', reason });
    });
  }

  storeLate(): void {
    const now = this.runtime.clock.now();
    if (now - this.warnedOfLatenessAt < LATE_WARNING_INTERVAL_MS) return;
    this.warnedOfLatenessAt = now;
    this.runtime.logger.warn('The cluster store answered late, so some calls were decided without it. See timeoutMs.');
  }

  caughtUp(): void {
    if (this.hasBeenUp && !this.isDown) for (const listener of this.listenersOf(undefined)) listener.onStoreUp?.();
  }

  warn(message: string): void {
    this.runtime.warnOnce(message, message);
  }

  counted(instances: number): void {
    this.instances = instances;
  }

  heard(message: Message): void {
    if (message.type !== 'command') {
      for (const listener of this.listenersOf(message.resource)) listener.onMessage?.(message);
      return;
    }
    for (const listener of this.listeners) {
      (async () => listener(message.command))().catch((error) => {
        this.runtime.logger.error(`A listener for the fleet's commands threw: ${messageOf(error)}`);
      });
    }
  }

  private async resetStore(resource: string | undefined, key: string | undefined): Promise<void> {
    const session = this.sessionIfUp();
    if (key === undefined) await session.forgetAll(resource);
    else {
      const rates = this.listenersOf(resource).filter((listener) => listener instanceof SharedRatePolicy);
      const keys = rates.map(({ local }) => local.keyToReset(key));
      await Promise.all(rates.map((rate, index) => keys[index] !== undefined && rate.forgetInStore(keys[index])));
    }
    await session.publish({ type: 'reset', resource, key });
  }

  private listenersOf(resource: string | undefined): FleetListener[] {
    if (resource !== undefined) return [...(this.byResource.get(resource) ?? [])];
    return [...this.byResource.values()].flatMap((listeners) => [...listeners]);
  }

  private sessionIfUp(): StoreSession {
    if (this.isDown) throw new Error(`The cluster store is down (${this.reason}).`);
    return this.session;
  }
}

function jsonOf(value: unknown, what: string, maxBytes: number): string {
  const json = JSON.stringify(value ?? null);
  const bytes = Buffer.byteLength(json);
  if (bytes > maxBytes) throw new RangeError(`${what} is ${bytes} bytes of JSON, but may be at most ${maxBytes}.`);
  return json;
}
