import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { Redis } from 'ioredis';
import { BlockException } from 'nestjs-sentinel/core';
import { RedisStore } from 'nestjs-sentinel/redis';
import { HOST, RedisServer } from '../../bench/support/redis-server.js';
import { setup } from './engine.js';

export { freePort, HOST, RedisServer } from '../../bench/support/redis-server.js';

/** So long that a loaded machine is not taken for an outage. */
export const PATIENT_MS = 10_000;

const cleanUps: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

export function afterTest(cleanUp: () => unknown): void {
  cleanUps.push(cleanUp);
}

/** One server for the enclosing suite. `port` is set once its tests run. */
export function suiteServer() {
  const shared = { port: 0 };
  let server: RedisServer;
  beforeAll(async () => void (shared.port = (server = await RedisServer.start()).port));
  afterAll(() => server.stop());
  return shared;
}

/** A server for this test alone. */
export async function ownServer(args?: string[], config?: string) {
  const server = await RedisServer.start(args, config);
  afterTest(() => server.stop());
  return server;
}

/** A client on the default options of ioredis, but for the 2 s that it would linger after the test. */
export function connect({ port }: { port: number }, options = {}) {
  if (!port) throw new Error('The server has not started.');
  const client = new Redis(port, HOST, { disconnectTimeout: 0, ...options });
  afterTest(() => client.disconnect());
  return client;
}

export async function eventually(condition: () => unknown): Promise<void> {
  const deadline = Date.now() + 15_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Never true: ${condition}`);
    await sleep(5);
  }
}

/** A started Sentinel on a store. Its own clock is manual, and Redis's is real. */
export async function instance(client, rules, store = {}, options = {}) {
  const own = setup(rules, { cluster: new RedisStore({ client, timeoutMs: PATIENT_MS, ...store }), ...options });
  const { sentinel } = own;
  afterTest(() => sentinel.close());
  await sentinel.start();
  // No app has declared the resources.
  own.logs.splice(0, Infinity, ...own.logs.filter((line) => !line.startsWith('A rule names')));
  /** Makes one call, and gives its refusal if there is one. */
  const call = (name: string, options?) =>
    sentinel
      .run(name, () => undefined, options)
      .catch((error) => (error instanceof BlockException ? error : Promise.reject(error)));
  /** Makes `calls` calls at once, and gives how many passed. */
  const flood = async (name: string, calls: number, options?) =>
    (await Promise.all(Array.from({ length: calls }, () => call(name, options)))).filter((error) => !error).length;
  return { ...own, client, call, flood, status: () => sentinel.cluster.status };
}

/** Instances that have seen each other, and hear each other's messages. */
export async function fleet(server, size: number, rules, store = {}) {
  const options = { prefix: randomUUID(), ...store };
  const all = [];
  while (all.length < size)
    all.push({ ...(await instance(server.connect?.() ?? connect(server), rules, options)), ...options });
  const hearing = new Set();
  for (const member of all) member.sentinel.cluster.onCommand(() => hearing.add(member));
  await eventually(async () => {
    await all[0].sentinel.cluster.broadcast('hello');
    return hearing.size === size && all.every((member) => member.status().instances === size);
  });
  return all;
}

export const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
export const shared = (count: number, more = {}) => ({
  resource: 'r',
  count,
  statIntervalMs: 3_600_000,
  clusterMode: true,
  ...more,
});
export const sharedPerKey = (count: number, more = {}) => ({
  resource: 'r',
  paramIdx: 0,
  count,
  durationInSec: 3600,
  clusterMode: true,
  ...more,
});
