import type { AcquireRequest, Counter, Member, Message, StoreSession } from '../cluster/store.js';
import { detached } from '../kernel/time/detached.js';
import { messageOf } from '../kernel/util/text.js';
import { listen, mastersOf, type RedisClient, subscribe, whenConnected } from './client.js';
import { Decider } from './decider.js';
import { KeyNames } from './key-names.js';
import { HEARTBEAT, LEAVE } from './lua/instances.js';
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
  private state: 'connecting' | 'up' | 'down' | 'closed' = 'connecting';
  private readonly names: KeyNames;
  private readonly channel: string;
  private readonly decider: Decider;
  private readonly watchdog: Watchdog;
  private readonly closing = new AbortController();
  private readonly heartbeat: NodeJS.Timeout;
  private markStarted!: () => void;
  private isBeating = false;
  private hasLeft = false;
  private connectionError: string | undefined;
  /** A key on the server that failed, which in a Cluster need not be the one that hears the heartbeats. */
  private failedScope: string;
  private instances = 1;
  private regatheredAt = 0;

  constructor(
    private readonly client: RedisClient,
    prefix: string,
    private readonly timeoutMs: number,
    private readonly member: Member,
  ) {
    const { keyPrefix = '', db = 0 } = client.options as { keyPrefix?: string; db?: number };
    this.names = new KeyNames(prefix, keyPrefix);
    this.channel = this.names.channel(db);
    this.failedScope = this.names.instances;
    this.watchdog = new Watchdog(timeoutMs);
    this.decider = new Decider(client, this.names, timeoutMs, (reason, scope) => this.down(reason, scope));
    this.started = new Promise((resolve) => (this.markStarted = resolve));
    this.heartbeat = detached(() => setInterval(() => void this.beat(), HEARTBEAT_MS)).unref();
    detached(() => this.join());
  }

  ask(request: AcquireRequest): void {
    if (!this.hasLeft) this.decider.ask(request);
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
    await this.patiently(this.client.publish(this.channel, JSON.stringify(message)));
  }

  async members(): Promise<[string, string | undefined][]> {
    const { client, names } = this;
    const ids = (await this.patiently(client.zrange(names.instances, 0, '-1'))).sort();
    const reports = await this.patiently(Promise.all(ids.map((id) => client.get(`${names.instances}:${id}`))));
    return ids.map((id, index) => [id, reports[index] ?? undefined]);
  }

  async close(): Promise<void> {
    if (this.state === 'closed') return;
    const isReachable = this.state !== 'down' && this.client.status === 'ready';
    this.state = 'closed';
    clearInterval(this.heartbeat);
    this.closing.abort();
    this.markStarted();
    if (isReachable) {
      this.decider.flush();
      // If this fails, the instance's entry expires.
      const left = LEAVE.run(this.client, this.names.instances, this.member.id, this.channel);
      await this.within(this.timeoutMs, left).catch(() => {});
      // The refunds of calls that were granted after the engine had refused them.
      this.decider.flush();
    }
    this.hasLeft = true;
    this.decider.failAll();
    this.watchdog.expireAll();
  }

  private join(): void {
    const { client } = this;
    const { signal } = this.closing;
    listen(client, 'error', (error) => (this.connectionError = error?.message || codeOf(error)), signal);
    listen(client, 'close', () => this.down(this.connectionError ?? 'the connection was closed'), signal);
    listen(client, 'ready', () => void this.beat(), signal);
    const heard = (text: string): void => this.hear(text);
    // Without messages, resets and counts of instances still arrive, within a second.
    subscribe(client, this.channel, { heard, subscribed() {}, failed() {} }, signal);
    void this.beat();
  }

  /** Also finds out when Redis is back: it must then take a write as quickly as a call needs it. */
  private async beat(): Promise<void> {
    const { client, names, member } = this;
    if (this.isBeating || (this.state === 'down' && client.status !== 'ready')) return;
    this.isBeating = true;
    const before = this.state;
    try {
      if (before === 'down') await this.within(this.timeoutMs, client.set(`${this.failedScope}probe`, '', 'PX', 1000));
      if (before === 'connecting') await this.patiently(whenConnected(client));
      if (before !== 'up') await this.patiently(this.decider.prepare());
      if (this.state !== before) return;
      const report = before === 'up' ? (member.report() ?? '') : '';
      const beat = HEARTBEAT.run(client, names.instances, member.id, this.channel, INSTANCE_LIFE_MS, report);
      const instances = Number(await this.patiently(beat));
      if (this.state !== before) return;
      if (before === 'down') this.regatheredAt = performance.now() + REGATHER_MS;
      this.count(instances);
      if (before !== 'up') this.up();
    } catch (error) {
      this.down(this.connectionError ?? messageOf(error));
    } finally {
      this.isBeating = false;
    }
  }

  private up(): void {
    this.state = 'up';
    this.connectionError = undefined;
    this.member.storeUp();
    this.markStarted();
  }

  private down(reason: string, scope = this.names.instances): void {
    if (this.state === 'down' || this.state === 'closed') return;
    this.state = 'down';
    this.failedScope = scope;
    this.member.storeDown(messageOf({ message: reason }));
    this.decider.failAll();
    this.watchdog.expireAll();
    this.markStarted();
  }

  private count(instances: number): void {
    if (instances < this.instances && performance.now() < this.regatheredAt) return;
    this.member.counted((this.instances = Math.max(1, instances)));
  }

  private hear(text: string): void {
    const message = parse(text);
    if (message?.type === 'reset' || message?.type === 'command') this.member.heard(message);
    else if (message?.type === 'instances' && this.state === 'up') this.count(message.count);
  }

  private patiently<T>(reply: Promise<T>): Promise<T> {
    return this.within(Math.max(PATIENCE_MS, this.timeoutMs), reply);
  }

  private within<T>(limitMs: number, reply: Promise<T>): Promise<T> {
    return this.watchdog.limit(reply, limitMs, () => new Error('Redis gave no answer in time'));
  }
}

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
    return isText(message.resource) && isText(message.key) ? message : undefined;
  } catch {
    return undefined;
  }
}
