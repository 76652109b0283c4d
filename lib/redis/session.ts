import type {
  AcquireRequest,
  Counter,
  Member,
  Message,
  SlotRequest,
  StoredText,
  StoreSession,
} from '../cluster/store.js';
import { detached } from '../kernel/time/detached.js';
import { messageOf, oneLine } from '../kernel/util/text.js';
import { listen, mastersOf, type RedisClient, subscribe, whenConnected } from './client.js';
import { Connection } from './connection.js';
import { Decider } from './decider.js';
import { Health, MEMBERSHIP } from './health.js';
import { KeyNames } from './key-names.js';
import { HEARTBEAT, LEAVE } from './lua/instances.js';
import { SLOTS } from './lua/slots.js';
import type { Script } from './script.js';
import { evictionWarning, lacksRight, missingRights } from './server-checks.js';
import { Watchdog } from './watchdog.js';

const HEARTBEAT_MS = 1000;
const INSTANCE_LIFE_MS = 5000;
/** After an outage the others reconnect one by one, with ioredis's pauses of up to 5.2 s. */
const REGATHER_MS = 7000;
/** For what no call waits for: connecting, heartbeats and resets. */
const PATIENCE_MS = 2000;
const SCAN_COUNT = 1000;

/** One instance's use of Redis, from joining the fleet to leaving it. */
export class RedisSession implements StoreSession {
  readonly started: Promise<void>;
  private readonly names: KeyNames;
  private readonly channel: string;
  /** For leases and breakers. Version 0.1 takes every message on the other channel that is no reset for a command. */
  private readonly stateChannel: string;
  private readonly connection: Connection;
  private readonly health: Health;
  private readonly decider: Decider;
  private readonly watchdog: Watchdog;
  private readonly closing = new AbortController();
  private readonly heartbeat: NodeJS.Timeout;
  private markStarted!: () => void;
  private isBeating = false;
  private connectionError: string | undefined;
  private instances = 1;
  private regatheredAt = 0;

  constructor(
    own: RedisClient,
    prefix: string,
    private readonly timeoutMs: number,
    private readonly member: Member,
  ) {
    const { keyPrefix = '', db = 0 } = own.options as { keyPrefix?: string; db?: number };
    this.names = new KeyNames(prefix, keyPrefix);
    this.channel = this.names.channel(db);
    this.stateChannel = `${this.channel}:state`;
    this.watchdog = new Watchdog(timeoutMs);
    this.connection = new Connection(own, (client, signal) => this.listenTo(client, signal));
    this.health = new Health(member, timeoutMs, {
      isSharded: () => own.isCluster && own.status === 'ready',
      probe: (resource, limitMs) => this.probe(resource, limitMs),
      explain: (error) => this.explain(error),
      onLoss: () => this.onLoss(),
    });
    this.decider = new Decider(this.connection, this.names, timeoutMs, this.health);
    this.started = new Promise((resolve) => (this.markStarted = resolve));
    this.heartbeat = detached(() => setInterval(() => this.tick(), HEARTBEAT_MS)).unref();
    detached(() => this.connection.open(this.closing.signal));
    detached(() => void this.beat());
  }

  private get client(): RedisClient {
    return this.connection.client;
  }

  ask(request: AcquireRequest): void {
    this.decider.ask(request);
  }

  async askSlots(request: SlotRequest): Promise<number[]> {
    const key = this.names.stateOf(request.resource, `slots:${request.name}`);
    const reply = SLOTS.run(this.client, [key, `${key}%e`], JSON.stringify(request), this.stateChannel);
    return ((await this.promptly(request.resource, reply)) as unknown[]).map(Number);
  }

  async read(resource: string, name: string): Promise<string | undefined> {
    return (await this.promptly(resource, this.client.get(this.names.stateOf(resource, name)))) ?? undefined;
  }

  async write(resource: string, name: string, { text, lifeMs, onlyIfAbsent }: StoredText): Promise<boolean> {
    const [key, life] = [this.names.stateOf(resource, name), Math.ceil(lifeMs)];
    const reply = onlyIfAbsent ? this.client.set(key, text, 'PX', life, 'NX') : this.client.set(key, text, 'PX', life);
    return (await this.promptly(resource, reply)) !== null;
  }

  async erase(resource: string, name: string): Promise<void> {
    await this.promptly(resource, this.client.del(this.names.stateOf(resource, name)));
  }

  async forgetAll(resource: string | undefined): Promise<void> {
    this.decider.flush();
    const { client, names } = this;
    for (const server of mastersOf(client)) {
      let cursor = '0';
      do {
        const scan = server.scan(cursor, 'MATCH', names.patternOf(resource), 'COUNT', SCAN_COUNT);
        const [next, keys] = await this.patiently(scan);
        // One by one, since they may be in different slots.
        await this.patiently(Promise.all(keys.map((key) => client.del(key.slice(names.clientPrefix.length)))));
        cursor = next;
      } while (cursor !== '0');
    }
  }

  async forget(resource: string, counters: readonly Counter[]): Promise<void> {
    this.decider.flush();
    await this.patiently(Promise.all(counters.map((it) => this.client.del(this.names.counterOf(resource, it)))));
  }

  async publish(message: Message): Promise<void> {
    const channel = message.type === 'changed' ? this.stateChannel : this.channel;
    await this.patiently(this.client.publish(channel, JSON.stringify(message)));
  }

  async members(): Promise<[string, string | undefined][]> {
    const { client, names } = this;
    const ids = (await this.patiently(client.zrange(names.instances, 0, '-1'))).sort();
    const reports = await this.patiently(Promise.all(ids.map((id) => client.get(names.reportOf(id)))));
    return ids.map((id, index) => [id, reports[index] ?? undefined]);
  }

  async close(): Promise<void> {
    if (this.closing.signal.aborted) return;
    clearInterval(this.heartbeat);
    this.closing.abort();
    if (this.health.isUp(MEMBERSHIP) && this.client.status === 'ready') {
      this.decider.flush();
      // If this fails, the instance's entry expires.
      await this.within(this.timeoutMs, this.runForInstance(LEAVE)).catch(() => {});
      // The refunds of calls that were granted after the engine had refused them.
      this.decider.flush();
    }
    this.health.state = 'closed';
    this.onLoss();
    this.connection.closeSpare();
  }

  private listenTo(client: RedisClient, signal: AbortSignal): void {
    const onClose = (): void => this.health.failed(MEMBERSHIP, new Error('the connection was closed'));
    listen(client, 'error', (error) => (this.connectionError = error?.message || codeOf(error)), signal);
    listen(client, 'close', onClose, signal);
    listen(client, 'ready', () => void this.beat(), signal);
    const failed = (error: Error): void =>
      this.member.warn(`This instance cannot hear the others, as Redis refused to subscribe: ${messageOf(error)}`);
    const listener = { heard: (text: string) => this.hear(text), subscribed: () => this.member.caughtUp(), failed };
    subscribe(client, [this.channel, this.stateChannel], listener, signal);
  }

  private tick(): void {
    const { health, client } = this;
    if (health.lost.size > 0 || (health.state === 'down' && client.status !== 'ready' && !client.isCluster)) {
      this.connection.lookForSuccessor();
    }
    health.probeLost();
    void this.beat();
  }

  /** Also finds out when Redis is back: it must then take a write as quickly as a call needs it. */
  private async beat(): Promise<void> {
    const { client, health } = this;
    const before = health.state;
    const isOver = (): boolean => health.state !== before || this.closing.signal.aborted;
    if (this.isBeating || health.lost.has(MEMBERSHIP) || (before === 'down' && client.status !== 'ready')) return;
    this.isBeating = true;
    try {
      if (before === 'down') await this.probe(MEMBERSHIP, this.timeoutMs);
      if (before === 'connecting') await this.patiently(whenConnected(client));
      if (before !== 'up') await this.patiently(this.decider.prepare());
      if (isOver()) return;
      const report = before === 'up' ? (this.member.report() ?? '') : '';
      const instances = Number(await this.patiently(this.runForInstance(HEARTBEAT, INSTANCE_LIFE_MS, report)));
      if (isOver()) return;
      if (before === 'down') this.regatheredAt = performance.now() + REGATHER_MS;
      this.count(instances);
      if (before !== 'up') this.up();
    } catch (error) {
      if (this.closing.signal.aborted) return;
      const hasMoved = error instanceof LateReply || messageOf(error).startsWith('READONLY');
      if (before === 'down' && hasMoved) this.connection.lookForSuccessor();
      health.failed(MEMBERSHIP, error);
    } finally {
      this.isBeating = false;
    }
  }

  private runForInstance(script: Script, ...args: (string | number)[]): Promise<unknown> {
    const { names, member } = this;
    return script.run(this.client, [names.instances, names.reportOf(member.id)], member.id, this.channel, ...args);
  }

  private up(): void {
    this.connectionError = undefined;
    this.health.recovered();
    this.markStarted();
    void evictionWarning(this.client).then((warning) => warning && this.member.warn(warning));
  }

  private probe(resource: string, limitMs: number): Promise<unknown> {
    const scope = resource === MEMBERSHIP ? this.names.instances : this.names.scopeOf(resource);
    return this.within(limitMs, this.client.set(`${scope}probe`, '', 'PX', 1000));
  }

  private explain(error: unknown): Promise<string> | string {
    const reason = oneLine(this.connectionError ?? messageOf(error));
    if (!lacksRight(error)) return reason;
    // A step later, since the outage that begins now ends every wait that is under way.
    const ask = (): Promise<string> => this.patiently(missingRights(this.client, this.names.instances));
    return Promise.resolve()
      .then(ask)
      .catch(() => reason);
  }

  private onLoss(): void {
    this.decider.failLost();
    if (this.health.state !== 'up') this.watchdog.expireAll();
    this.markStarted();
  }

  private count(instances: number): void {
    if (instances < this.instances && performance.now() < this.regatheredAt) return;
    this.member.counted((this.instances = Math.max(1, instances)));
  }

  private hear(text: string): void {
    const message = parse(text);
    if (message?.type !== 'instances') return message && this.member.heard(message);
    if (this.health.state === 'up') this.count(message.count);
  }

  /** For what a call is waiting for. */
  private promptly<T>(resource: string, reply: Promise<T>): Promise<T> {
    return this.within(this.timeoutMs, reply).catch((error) => {
      if (error instanceof LateReply) this.health.late(resource);
      else if (!this.closing.signal.aborted) this.health.failed(resource, error);
      throw error;
    });
  }

  private patiently<T>(reply: Promise<T>): Promise<T> {
    return this.within(Math.max(PATIENCE_MS, this.timeoutMs), reply);
  }

  private within<T>(limitMs: number, reply: Promise<T>): Promise<T> {
    return this.watchdog.limit(reply, limitMs, () => new LateReply('Redis gave no answer in time'));
  }
}

class LateReply extends Error {}

/** A host with several addresses fails with an error that has no message. */
function codeOf(error: unknown): string | undefined {
  return (error as { code?: string } | undefined)?.code;
}

/** Whatever else is published on the channel is not for us. */
function parse(text: string): Message | { type: 'instances'; count: number } | undefined {
  try {
    const message = JSON.parse(text);
    const isText = (value: unknown): boolean => value === undefined || typeof value === 'string';
    if (message.type === 'instances' && !Number.isSafeInteger(message.count)) return undefined;
    if (message.type === 'slots' && !Array.isArray(message.leases)) return undefined;
    return isText(message.resource) && isText(message.key) ? message : undefined;
  } catch {
    return undefined;
  }
}
