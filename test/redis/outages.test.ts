import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { describeWith } from '../support/programs.js';
import { afterTest, connect, eventually, fleet, freePort, instance, ownServer, RedisServer } from '../support/redis.js';
import { shared, sharedPerKey, sum } from '../support/redis.js';
import { slowLink } from '../support/redis-setups.js';

const BRISK = { timeoutMs: 500 };
const areAll = (store: string, all) => eventually(() => all.every(({ status }) => status().store === store));
const floodAll = async (all, calls) => sum(await Promise.all(all.map(({ flood }) => flood('r', calls))));

test('a worker of node:cluster that has no store says once that its limits are multiplied', () => {
  const args = ['--import', 'tsx', 'test/support/cluster-worker.ts'];

  const { stderr } = spawnSync(process.execPath, args, { encoding: 'utf8', timeout: 25_000 });

  expect(stderr.match(/every limit is multiplied/g)).toHaveLength(1);
}, 30_000);

describeWith('redis-server', 'what counts as an outage', () => {
  test('one late reply costs only the calls behind it', async () => {
    let isNextLate = false;
    const link = await slowLink(await ownServer(), () => (isNextLate ? ((isNextLate = false), 800) : 0));
    const [a] = await fleet(link, 1, { flow: [shared(100)] }, { ...BRISK, onStoreError: 'deny' });
    await a.call('r');

    isNextLate = true;
    const behindIt = await a.flood('r', 5);
    await eventually(() => a.logs.length > 0);

    expect([behindIt, await a.flood('r', 5), a.status().store]).toEqual([0, 5, 'up']);
    expect(a.logs).toEqual([expect.stringContaining('answered late')]);
  });

  test('a round trip that is now and then over the timeout is none', async () => {
    let [isSlow, replies] = [false, 0];
    const link = await slowLink(await ownServer(), () => (isSlow ? [185, 185, 215][replies++ % 3] : 0));
    const [a] = await fleet(link, 1, { flow: [shared(100)] }, { timeoutMs: 200 });

    isSlow = true;
    for (let call = 0; call < 12; call++) await a.call('r');

    expect(a.events.filter(({ type }) => type === 'store').map(({ state }) => state)).toEqual(['up']);
  });

  test('our own burst is none, though Redis needs many timeouts for all of it', async () => {
    const [a] = await fleet(await ownServer(), 1, { paramFlow: [sharedPerKey(1)] }, { timeoutMs: 250 });

    await Promise.all(Array.from({ length: 50_000 }, (_, key) => a.call('r', { args: [key] })));

    expect([(await a.client.keys(`${a.prefix}:v1:count:*`)).length, a.logs]).toEqual([50_000, []]);
  }, 30_000);
});

describeWith('redis-server', 'a quota in an outage', () => {
  test.each([
    ['sliding-window', {}],
    ['fixed-window', { statIntervalMs: 86_400_000 }],
    ['token-bucket', {}],
  ])('%s: with 90 of 100 used, the instances share out the rest', async (controlBehavior, more) => {
    const server = await ownServer();
    const [a, b] = await fleet(server, 2, { flow: [shared(100, { controlBehavior, ...more })] }, BRISK);
    await a.flood('r', 44);
    await b.flood('r', 44);
    await a.call('r');
    await b.call('r');

    await server.stop();

    expect(await floodAll([a, b], 100)).toBeLessThanOrEqual(11);
  });

  test('an instance that has had little of the traffic does not take a fresh share', async () => {
    const server = await ownServer();
    const [a, b] = await fleet(server, 2, { flow: [shared(100)] }, BRISK);
    await a.flood('r', 89);
    await b.call('r');

    await server.stop();

    expect(await b.flood('r', 100)).toBe(5);
  });

  test('what was admitted meanwhile is charged afterwards, unless it no longer counts', async () => {
    const server = await ownServer();
    const [a] = await fleet(server, 1, { flow: [shared(10)] }, BRISK);
    await server.stop();
    await a.flood('r', 3);
    a.clock.advance(3_000_000);
    await a.flood('r', 4);
    a.clock.advance(1_000_000);

    await server.start();
    await areAll('up', [a]);

    expect(await a.flood('r', 20)).toBe(6);
  });

  test("instances that start in an outage divide the limit by the fleet's usual size", async () => {
    const server = new RedisServer(await freePort());
    const start = () => instance(connect(server), { flow: [shared(60)] }, { ...BRISK, expectedInstances: 6 });
    const all = await Promise.all(Array.from({ length: 6 }, start));

    expect(await floodAll(all, 100)).toBe(60);

    afterTest(() => server.stop());
    await server.start();
    await areAll('up', all);
    for (const { call } of all) await call('r', { count: 0 });
    expect(await floodAll(all, 100)).toBe(0);
  });
});

describeWith('redis-server', "Redis's settings", () => {
  async function userWith(rights: string[]) {
    const server = await ownServer();
    await connect(server).acl('SETUSER', 'app', 'on', '>secret', ...rights);
    return { ...server, connect: () => connect(server, { username: 'app', password: 'secret' }) };
  }

  test('a missing right is named', async () => {
    const server = await userWith(['~*', '&*', '+@all', '-time', '-append']);

    const a = await instance(server.connect(), { flow: [shared(10)] }, BRISK);
    await eventually(() => a.logs.length > 0);

    expect(a.logs).toEqual([expect.stringContaining('lacks the rights +time +append')]);
  });

  test("the manual's ACL line is enough for rates, slots, breakers and resets", async () => {
    const [, line] = /ACL SETUSER app on >secret ([^`]+)/.exec(readFileSync('docs/redis.md', 'utf8'));
    const server = await userWith(line.trim().split(/\s+/));
    const rules = {
      flow: [shared(1000, { statIntervalMs: 1000 })],
      paramFlow: [sharedPerKey(50)],
      bulkhead: [{ resource: 'r', type: 'queue', maxConcurrent: 1, clusterMode: true }],
      degrade: [{ resource: 'r', grade: 'error-count', count: 1, timeWindow: 1, clusterMode: true }],
    };
    const [a, b] = await fleet(server, 2, rules, { prefix: 'sentinel' });

    for (let round = 0; round < 30; round++) await Promise.all([a, b].map((it) => it.flood('r', 1, { args: ['x'] })));
    await a.sentinel.reset('r', 'x');
    await a.sentinel.reset();
    await a.sentinel.cluster.reports();
    a.sentinel.rules.degrade.force('r', 'open');
    await eventually(() => b.call('r'));

    expect(await connect(server).acl('LOG')).toEqual([]);
  });

  test.each([
    ['volatile-lru', 1],
    ['noeviction', 0],
  ])('the eviction policy %s gives %i warning', async (policy, warnings) => {
    const server = await ownServer(['--maxmemory', '100mb', '--maxmemory-policy', policy]);

    const [a] = await fleet(server, 1, { flow: [shared(10)] });

    expect(a.logs).toEqual(Array(warnings).fill(expect.stringContaining(`maxmemory-policy ${policy}`)));
  });
});

describeWith('redis-server', 'an edit of when', () => {
  const rules = (...plans) => ({ flow: [shared(10, { when: { paramIdx: 0, in: plans } })] });
  const free = { args: ['free'] };

  test('keeps the counts, also on an instance that never saw the old rule', async () => {
    const server = await ownServer();
    const [a] = await fleet(server, 1, rules('free'));
    await a.flood('r', 4, free);

    a.sentinel.rules.flow.loadRules(rules('trial', 'free').flow);
    const afterEdit = await a.flood('r', 3, free);
    const late = await instance(connect(server), rules('free', 'trial', 'guest'), { prefix: a.prefix });

    expect([afterEdit, await late.flood('r', 10, free)]).toEqual([3, 3]);
  });
});
