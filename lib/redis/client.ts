import { once } from 'node:events';
import type { Cluster, Redis } from 'ioredis';

export type RedisClient = Redis | Cluster;

export function checkClient(client: RedisClient, where: string): void {
  // The value is not shown: it may hold a password.
  if (typeof client?.evalsha !== 'function' || typeof client.duplicate !== 'function') {
    throw new TypeError(`${where} needs a client from ioredis: { client: new Redis(url) }, or a Cluster.`);
  }
}

/** The servers that hold keys. */
export function mastersOf(client: RedisClient): Redis[] {
  return client.isCluster ? (client as Cluster).nodes('master') : [client as Redis];
}

/** ioredis would keep a command until it has reconnected, and run it long after its caller was told that it failed. */
export async function whenConnected(client: RedisClient): Promise<void> {
  if (client.status === 'wait') client.connect().catch(() => {});
  if (client.status === 'connecting' || client.status === 'connect') await attemptOf(client);
  if (client.status !== 'ready') throw new Error('Redis is not connected');
}

const attempts = new WeakMap<RedisClient, Promise<void>>();

/** The end of the client's attempt to connect. All who wait share it, so that their listeners do not pile up. */
function attemptOf(client: RedisClient): Promise<void> {
  if (!attempts.has(client)) {
    const ended = new AbortController();
    for (const event of ['ready', 'close', 'end']) listen(client, event, () => ended.abort(), ended.signal);
    attempts.set(
      client,
      once(ended.signal, 'abort').then(() => void attempts.delete(client)),
    );
  }
  return attempts.get(client)!;
}

/** Listens until `signal` aborts. */
export function listen(
  client: RedisClient,
  event: string,
  listener: (error?: Error) => void,
  signal: AbortSignal,
): void {
  client.on(event, listener);
  signal.addEventListener('abort', () => client.off(event, listener));
}

/**
 * Hears channels on a connection of its own, which lives only while the user's does, and so never keeps the process
 * alive. `subscribed` is called each time that hearing begins: messages before that may have been missed.
 */
export function subscribe(
  client: RedisClient,
  channels: string[],
  listener: { heard(message: string): void; subscribed(): void; failed(error: Error): void },
  signal: AbortSignal,
): void {
  let subscriber: RedisClient | undefined;
  const stop = (): void => {
    subscriber?.disconnect();
    subscriber = undefined;
  };
  const start = (): void => {
    stop();
    const own = (subscriber = (client as Redis).duplicate());
    // It reconnects by itself, and an outage is reported from the user's connection.
    own.on('error', () => {});
    own.on('message', (_channel: string, message: string) => listener.heard(message));
    own.on('ready', () => {
      const failed = (error: Error): unknown => own === subscriber && listener.failed(error);
      own.subscribe(...channels).then(listener.subscribed, failed);
    });
    if (own.status === 'wait') own.connect().catch(() => {});
  };
  listen(client, 'ready', start, signal);
  listen(client, 'close', stop, signal);
  signal.addEventListener('abort', stop);
  if (client.status === 'ready') start();
}
