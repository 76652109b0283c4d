import { randomUUID } from 'node:crypto';
import { Redis } from 'ioredis';
import { Sentinel, type RuleDocument } from 'nestjs-sentinel/core';
import { RedisStore } from 'nestjs-sentinel/redis';
import { HOST, RedisServer } from './redis-server.js';

export const RESOURCE = 'api';

/** A suite's `setUp`. Its contenders find the server with `connect`. */
export async function startRedis(): Promise<() => Promise<void>> {
  const server = await RedisServer.start();
  process.env.BENCH_REDIS_PORT = `${server.port}`;
  process.env.BENCH_REDIS_SOCKET = server.socketPath;
  return () => server.stop();
}

export function connect(way: 'TCP' | 'Unix socket' = 'TCP'): Redis {
  const port = Number(process.env.BENCH_REDIS_PORT);
  if (!port) throw new Error('The suite has started no Redis');
  return way === 'TCP' ? new Redis(port, HOST) : new Redis(process.env.BENCH_REDIS_SOCKET!);
}

/** An instance that admits nothing without Redis, so that no local decision can pass for a shared one. */
export async function join(client: Redis, rules: RuleDocument, prefix: string = randomUUID()): Promise<Sentinel> {
  const logger = { log() {}, warn() {}, error() {} };
  const sentinel = new Sentinel({ rules, logger, cluster: new RedisStore({ client, prefix, onStoreError: 'deny' }) });
  await sentinel.start();
  return sentinel;
}

/** The processor time that Redis has used. */
export async function redisCpuMs(client: Redis): Promise<number> {
  const seconds = [...(await client.info('cpu')).matchAll(/^used_cpu_(?:sys|user):([\d.]+)/gm)];
  return seconds.reduce((total, [, figure]) => total + Number(figure) * 1000, 0);
}
