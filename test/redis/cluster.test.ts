import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Cluster, Redis } from 'ioredis';
import { redisSource } from 'nestjs-sentinel/redis';
import { setup } from '../support/engine.js';
import { describeWith } from '../support/programs.js';
import {
  afterTest,
  eventually,
  fleet,
  freePort,
  HOST,
  RedisServer,
  shared,
  sharedPerKey,
  sum,
} from '../support/redis.js';

const SLOTS = [
  [0, 5460],
  [5461, 10_922],
  [10_923, 16_383],
];
const NAMES = ['{a}', '{}', '}{', 'GET /users/{id}', 'b', 'c', 'd', 'e', 'f'];

describeWith('redis-server', 'a Redis Cluster of three nodes', () => {
  const servers: RedisServer[] = [];
  const nodes: Redis[] = [];
  const cluster = {
    connect() {
      const client = new Cluster([{ host: HOST, port: servers[0].port }]);
      afterTest(() => client.disconnect());
      return client;
    },
  };

  beforeAll(async () => {
    let firstBus: number;
    for (const [from, to] of SLOTS) {
      const bus = await freePort();
      const server = await RedisServer.start(['--cluster-enabled', 'yes', '--cluster-port', `${bus}`]);
      const node = new Redis(server.port, HOST);
      servers.push(server);
      nodes.push(node);
      await node.call('CLUSTER', 'ADDSLOTSRANGE', from, to);
      await node.call('CLUSTER', 'MEET', HOST, servers[0].port, (firstBus ??= bus));
    }
    for (const node of nodes) await eventually(async () => (await node.cluster('INFO')).includes('cluster_state:ok'));
  }, 60_000);

  afterAll(async () => {
    for (const node of nodes) node.disconnect();
    for (const server of servers) await server.stop();
  });

  const rules = {
    flow: NAMES.map((resource) => shared(5, { resource })),
    paramFlow: NAMES.map((resource) => sharedPerKey(2, { resource })),
  };
  const floodAll = async (all, key) =>
    sum(await Promise.all(all.flatMap(({ flood }) => NAMES.map((name) => flood(name, 4, { args: [key] })))));

  // https://github.com/CSenshi/nestjs-redis/issues/13
  test('totals are exact with braces in names and keys, on all nodes, and resets reach them', async () => {
    const all = await fleet(cluster, 2, rules);
    const rounds = [await floodAll(all, '{x}'), await floodAll(all, '}{y}'), await floodAll(all, '{}')];
    expect(rounds).toEqual([2, 2, 1].map((each) => each * NAMES.length));
    for (const node of nodes) expect(await node.keys(`${all[0].prefix}:v1:count:*`)).not.toEqual([]);
    await all[0].sentinel.reset();
    expect(await floodAll([all[0]], '{x}')).toBe(2 * NAMES.length);
    await all[0].sentinel.reset(undefined, '{x}');
    expect(await floodAll([all[0]], '{x}')).toBe(2 * NAMES.length);
    expect(await all[1].sentinel.cluster.reports()).toHaveLength(2);
    expect(all.flatMap(({ logs }) => logs)).toEqual([]);
  });

  test('rules are written and pushed', async () => {
    const source = redisSource({ client: cluster.connect(), optional: true });
    const { sentinel } = setup(undefined, { sources: [source] });
    afterTest(() => sentinel.close());
    await sentinel.start();
    await source.editor.write('{ "flow": [{ "resource": "r", "count": 1 }] }', (await source.editor.read()).version);
    await eventually(() => sentinel.rules.effective().length === 1);
  });
});
