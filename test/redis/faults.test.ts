import { expect, jest, test } from '@jest/globals';
import { flush } from '../support/engine.js';
import { describeWith } from '../support/programs.js';
import { afterTest, connect, eventually, fleet, freePort, instance, ownServer, RedisServer } from '../support/redis.js';
import { shared, sharedPerKey } from '../support/redis.js';

const DOWN = expect.stringContaining('The cluster store is down');
const UP = expect.stringContaining('The cluster store is up');
const RULES = { flow: [shared(10), shared(10, { resource: 'later' })] };
/** Long enough for a loaded machine to answer, and far below ioredis's own patience. */
const BRISK = { timeoutMs: 500 };

const areAll = (store: string, ...all) => eventually(() => all.every(({ status }) => status().store === store));

/** Whether a call's body starts before `run` returns. */
function startsAtOnce({ sentinel }, name: string): boolean {
  let started = false;
  sentinel.run(name, () => (started = true)).catch(() => {});
  return started;
}

function stall(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

describeWith('redis-server', "faults of Redis, on ioredis's default options", () => {
  // https://github.com/rmyndharis/OpenWA/pull/932
  test('stopped and restarted empty: the local share decides at once, and sharing resumes by itself', async () => {
    const server = await ownServer();
    const [a, b] = await fleet(server, 2, RULES, BRISK);
    expect(await a.flood('r', 2)).toBe(2);
    await server.stop();
    // What it admitted before the outage counts against its share.
    expect([await a.flood('r', 20), await b.flood('r', 20)]).toEqual([3, 5]);
    expect(a.status()).toEqual({ store: 'down', reason: expect.any(String), instances: 2, onStoreError: 'local' });
    expect(startsAtOnce(a, 'later')).toBe(true);

    await server.start();
    await areAll('up', a, b);
    expect([a.status().instances, b.status().instances]).toEqual([2, 2]);
    // Redis has lost the first two calls, and has been charged the other eight.
    await b.call('r', { count: 0 });
    expect([await a.flood('r', 8), await b.flood('r', 8)]).toEqual([2, 0]);
    expect([a.logs, b.logs]).toEqual([
      [DOWN, UP],
      [DOWN, UP],
    ]);
    expect(a.events.filter(({ type }) => type === 'store').map(({ state }) => state)).toEqual(['up', 'down', 'up']);
  });

  // https://github.com/animir/node-rate-limiter-flexible/issues/49
  test('down for long: sharing resumes, though ioredis has given up on its commands', async () => {
    const server = await ownServer();
    // With its pauses cut short, 100 tries stand for more than 30 s. It fails its commands after 20.
    const [a, b] = await fleet({ connect: () => connect(server, { retryStrategy: () => 1 }) }, 2, RULES, BRISK);
    let tries = 0;
    a.client.on('reconnecting', () => tries++);
    await server.stop();
    await eventually(() => tries >= 100);
    for (const { clock } of [a, b]) clock.advance(30_000);
    expect([a.status().store, b.status().store]).toEqual(['down', 'down']);

    await server.start();
    await areAll('up', a, b);
    expect([await a.flood('r', 8), await b.flood('r', 8)]).toEqual([8, 2]);
  });

  // https://github.com/rmyndharis/OpenWA/pull/932
  test('frozen: calls are decided by the timeout, and are charged once after the thaw', async () => {
    const server = await ownServer();
    const [a, b] = await fleet(server, 2, RULES, BRISK);
    await a.call('r', { count: 0 });
    server.freeze();
    expect(await a.flood('r', 20)).toBe(5);
    await areAll('down', a);
    expect(a.status().reason).toBe('no answer in 500 ms');
    expect(startsAtOnce(a, 'later')).toBe(true);
    server.thaw();
    await areAll('up', a, b);
    await a.call('r', { count: 0 });
    expect(await b.flood('r', 20)).toBe(5);
    expect(a.logs).toEqual([DOWN, UP]);
  });

  test('frozen and then replaced: what ioredis sends again is not charged twice', async () => {
    const server = await ownServer();
    const [a] = await fleet(server, 1, RULES, BRISK);
    await a.call('r', { count: 0 });
    server.freeze();
    expect(await a.flood('r', 4)).toBe(4);
    await server.stop();
    await server.start();
    await areAll('up', a);
    expect(await a.flood('r', 20)).toBe(6);
  });

  test.each([
    ['allow', 20],
    ['deny', 0],
  ])('onStoreError %s lets %i of 20 calls pass, and a sync call still gets the share', async (onStoreError, passed) => {
    const server = await ownServer();
    const [a] = await fleet(server, 1, RULES, { ...BRISK, onStoreError });
    server.freeze();
    expect([await a.flood('r', 20), await a.flood('r', 20), a.passes('r', 20)]).toEqual([passed, passed, 10]);
  });

  test('a lock-out that an instance knows of outlasts the store', async () => {
    const server = await ownServer();
    const [a, b] = await fleet(server, 2, { paramFlow: [sharedPerKey(4, { blockForSec: 600 })] }, BRISK);
    await a.flood('r', 5, { args: ['x'] });
    await b.call('r', { args: ['x'] });
    await server.stop();
    await areAll('down', b);
    expect([await b.flood('r', 1, { args: ['x'] }), await b.flood('r', 1, { args: ['y'] })]).toEqual([0, 1]);
  });

  test('a reset during an outage is logged and rejects, and is harmless if nobody awaits it', async () => {
    const server = await ownServer();
    const [a] = await fleet(server, 1, RULES, BRISK);
    await server.stop();
    await a.flood('r', 10);
    void a.sentinel.reset('r');
    await flush();
    expect(a.logs).toEqual([DOWN, expect.stringContaining('A reset holds for this instance only')]);
    expect(await a.flood('r', 20)).toBe(10);
    await expect(a.sentinel.reset('r')).rejects.toThrow('The cluster store is down');
  });

  test('scripts flushed: nothing is lost and nothing is logged', async () => {
    const [a] = await fleet(await ownServer(), 1, RULES);
    expect(await a.flood('r', 4)).toBe(4);
    await a.client.script('FLUSH');
    expect([await a.flood('r', 20), a.logs]).toEqual([6, []]);
  });

  test('absent at boot: the app starts, and shares once Redis is there', async () => {
    const server = new RedisServer(await freePort());
    const a = await instance(connect(server), RULES, BRISK);
    expect(a.status()).toMatchObject({ store: 'down', reason: expect.stringContaining('ECONNREFUSED') });
    expect(await a.flood('r', 3)).toBe(3);
    afterTest(() => server.stop());
    await server.start();
    await areAll('up', a);
    expect([await a.flood('r', 20), a.logs]).toEqual([7, [DOWN, UP]]);
  });

  test('a wrong password is named, and not shown', async () => {
    const server = await ownServer(['--requirepass', 'right']);
    const a = await instance(connect(server, { password: 'hunter2' }), RULES, BRISK);
    expect(await a.flood('r', 20)).toBe(10);
    expect(a.logs).toEqual([expect.stringMatching(/^(?!.*hunter2).*WRONGPASS/)]);
    await connect(server, { password: 'right' }).config('SET', 'requirepass', 'hunter2');
    await areAll('up', a);
    expect(a.logs).toEqual([DOWN, UP]);
  });

  test('out of memory: down until it takes writes again', async () => {
    const [a] = await fleet(await ownServer(), 1, RULES, BRISK);
    await a.client.config('SET', 'maxmemory', '1');
    expect([await a.flood('r', 20), a.status().reason]).toEqual([10, expect.stringContaining('OOM')]);
    await a.client.config('SET', 'maxmemory', '0');
    await areAll('up', a);
    expect(a.logs).toEqual([DOWN, UP]);
  });

  test.each(['before', 'after'])('our own loop, stalled %s the batch is written, is not a dead Redis', async (when) => {
    const [a] = await fleet(await ownServer(), 1, RULES, { ...BRISK, onStoreError: 'deny' });
    await a.call('r');
    const evalsha = a.client.evalsha.bind(a.client);
    let hasStalled = false;
    jest.spyOn(a.client, 'evalsha').mockImplementation((...args) => {
      if (hasStalled || !args[2].includes(':count:')) return evalsha(...args);
      hasStalled = true;
      if (when === 'before') stall(800);
      const reply = evalsha(...args);
      if (when === 'after') stall(800);
      return reply;
    });
    expect([await a.flood('r', 20), hasStalled, a.logs]).toEqual([9, true, []]);
  });

  test('ten times the usual burst, each call with a key of its own, is decided by the store', async () => {
    const [a] = await fleet(await ownServer(), 1, { paramFlow: [sharedPerKey(1)], flow: [shared(15_000)] });
    const refusals = await Promise.all(Array.from({ length: 20_000 }, (_, key) => a.call('r', { args: [key] })));
    expect([refusals.filter((refusal) => !refusal).length, a.logs]).toEqual([15_000, []]);
  });

  test.each([
    { lazyConnect: true },
    { enableOfflineQueue: false },
    { enableAutoPipelining: true, stringNumbers: true, protocol: 2 },
  ])('a client with %j starts without an outage', async (options) => {
    const server = await ownServer();
    const [a, b] = await fleet({ connect: () => connect(server, options) }, 2, RULES);
    expect([await a.flood('r', 8), await b.flood('r', 8), a.logs]).toEqual([8, 2, []]);
  });
});
