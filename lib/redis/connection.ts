import type { Cluster, Redis } from 'ioredis';
import { listen, type RedisClient } from './client.js';

/** How long a spare connection gets to become ready. */
const SPARE_PATIENCE_MS = 1500;

/**
 * The client in use. A server that freezes closes no socket, so ioredis would never look for its successor. Closing the
 * user's connection would resend the user's commands, so a spare one takes over until that has reconnected.
 */
export class Connection {
  client: RedisClient;
  private spareOpenedAt = -Infinity;
  private stopHearing = new AbortController();

  constructor(
    readonly own: RedisClient,
    /** Sets up what belongs to the client in use, until the signal aborts. */
    private readonly onUse: (client: RedisClient, signal: AbortSignal) => void,
  ) {
    this.client = own;
  }

  open(closed: AbortSignal): void {
    for (const event of ['ready', 'end']) listen(this.own, event, () => this.use(this.own), closed);
    closed.addEventListener('abort', () => this.stopHearing.abort());
    this.onUse(this.own, this.stopHearing.signal);
  }

  /** To be called while the server is silent. */
  lookForSuccessor(): void {
    const { own } = this;
    if (own.isCluster) return (own as Cluster).refreshSlotsCache();
    const isStuck = own.status === 'ready' || own.status === 'connect';
    if (!isStuck || performance.now() - this.spareOpenedAt < SPARE_PATIENCE_MS) return;
    this.spareOpenedAt = performance.now();
    this.use((own as Redis).duplicate({ lazyConnect: false }).on('error', () => {}));
  }

  closeSpare(): void {
    if (this.client !== this.own) this.client.disconnect();
  }

  private use(client: RedisClient): void {
    if (client === this.client) return;
    this.stopHearing.abort();
    this.closeSpare();
    this.client = client;
    this.onUse(client, (this.stopHearing = new AbortController()).signal);
  }
}
