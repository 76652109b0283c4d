import { AsyncLocalStorage } from 'node:async_hooks';
import { expect, jest, test } from '@jest/globals';
import { FlowException, ParamFlowException, Sentinel } from 'nestjs-sentinel/core';
import { RedisStore } from 'nestjs-sentinel/redis';
import { deferred, setup } from '../support/engine.js';
import { describeWith } from '../support/programs.js';
import { connect, eventually, fleet, shared, sharedPerKey, suiteServer, sum } from '../support/redis.js';

const key = (value) => ({ args: [value] });

test('with no store, a clusterMode rule counts locally and says so once', () => {
  const { passes, logs } = setup({ flow: [shared(2)], paramFlow: [sharedPerKey(5)] });
  expect(passes('r', 5, key('a'))).toBe(2);
  expect(logs).toEqual([expect.stringContaining('count in this process alone')]);
});

test.each([
  { controlBehavior: 'warm-up' },
  { strategy: 'relate', refResource: 'other' },
  { strategy: 'chain', refResource: 'door', limitApp: 'shop' },
])('clusterMode is refused with %j', (fields) => {
  expect(() => setup({ flow: [shared(1, fields)] })).toThrow(/clusterMode/);
});

// https://github.com/jmcdo29/nest-lab/issues/55
test.each([0, NaN, -1])('a shared window of %d is refused before it can reach the store', (span) => {
  expect(() => setup({ flow: [shared(1, { statIntervalMs: span })] })).toThrow(`statIntervalMs is ${span}`);
  expect(() => setup({ paramFlow: [sharedPerKey(1, { durationInSec: span })] })).toThrow(`durationInSec is ${span}`);
});

describeWith('redis-server', 'a limit across a fleet', () => {
  const server = suiteServer();
  /** The batches that an instance sends from now on. */
  const watchBatches = ({ client }) => {
    const spy = jest.spyOn(client, 'evalsha');
    return () => spy.mock.calls.filter(([, , name]) => name.includes(':count:')).length;
  };

  test.each(['sliding-window', 'fixed-window', 'token-bucket'])(
    'a %s admits exactly count',
    async (controlBehavior) => {
      const all = await fleet(server, 3, { flow: [shared(50, { controlBehavior, statIntervalMs: 1e12 })] });
      expect(sum(await Promise.all(all.map(({ flood }) => flood('r', 40))))).toBe(50);
      const refusal = await all[0].call('r');
      expect(refusal).toBeInstanceOf(FlowException);
      expect(refusal).toMatchObject({
        rule: { count: 50 },
        observed: expect.closeTo(50),
        retryAfterMs: expect.any(Number),
      });
    },
  );

  test('a leaky bucket lines up the calls of all instances', async () => {
    const rule = shared(1, { controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 9_000_000 });
    const [a, b] = await fleet(server, 2, { flow: [rule] });
    expect(await a.call('r')).toBeUndefined();
    const calls = [1, 2, 3].map(() => b.sentinel.run('r', (entry) => Math.round(entry.waitedMs / 3_600_000)));
    await expect(calls[2]).rejects.toBeInstanceOf(FlowException);
    b.clock.advance(7_200_000);
    expect(await Promise.all(calls.slice(0, 2))).toEqual([1, 2]);
  });

  test('each key, exception and origin has its own count', async () => {
    const [a, b] = await fleet(server, 2, {
      paramFlow: [sharedPerKey(2, { paramFlowItemList: [{ object: 'vip', count: 5 }] })],
      flow: [shared(1, { resource: 'o', limitApp: 'other' }), shared(3, { resource: 'o', limitApp: 'shop' })],
    });
    const both = async (name, call) => (await a.flood(name, 9, call)) + (await b.flood(name, 9, call));
    expect([await both('r', key(7)), await both('r', key('7')), await both('r', key('vip'))]).toEqual([2, 0, 5]);
    expect([
      await both('o', { origin: 'x' }),
      await both('o', { origin: 'y' }),
      await both('o', { origin: 'shop' }),
    ]).toEqual([1, 1, 3]);
  });

  test('keys stay text, apart and bounded, and all of them expire', async () => {
    const [a] = await fleet(server, 1, { paramFlow: [sharedPerKey(1)] });
    const keys = [
      '{a}',
      '%007ba%007d',
      '"\\',
      '\r\nFLUSHALL\r\n',
      '\ud800',
      '\ud801',
      '\0',
      '',
      '*',
      'é'.repeat(64),
      'x'.repeat(1e6),
    ];
    for (const text of keys) expect(await a.flood('r', 2, key(text))).toBe(1);
    const names = await a.client.keys(`${a.prefix}:v1:count:*`);
    expect(names).toHaveLength(keys.length);
    for (const name of names) {
      expect(name).toMatch(/^[ -~]{1,400}$/);
      expect(await a.client.pttl(name)).toBeGreaterThan(3_500_000);
    }
    for (const name of await a.client.keys('*')) expect(await a.client.pttl(name)).not.toBe(-1);
    expect(a.logs).toEqual([]);
  });

  test('one turn is one batch, and a refused key is not asked about again for a second', async () => {
    const [a] = await fleet(server, 1, { flow: [shared(100)] });
    await a.call('r');
    const batches = watchBatches(a);
    expect([await a.flood('r', 500), await a.flood('r', 500), batches()]).toEqual([99, 0, 1]);
    a.clock.advance(1000);
    expect([await a.flood('r', 500), batches()]).toEqual([0, 2]);
  });

  test('a refused large call does not shut out a small one', async () => {
    const [a] = await fleet(server, 1, { flow: [shared(10)] });
    expect([await a.flood('r', 2, { count: 6 }), await a.flood('r', 9)]).toEqual([1, 4]);
  });

  test('a call that one shared rule refuses spends nothing in the others', async () => {
    const [a] = await fleet(server, 1, { paramFlow: [sharedPerKey(2)], flow: [shared(5)] });
    expect(await Promise.all([a.flood('r', 50, key('x')), a.flood('r', 1, key('y'))])).toEqual([2, 1]);
    expect(await a.call('r', key(['y', 'z', 'x']))).toBeInstanceOf(ParamFlowException);
    expect(await a.flood('r', 5, key('z'))).toBe(2);
    expect(await a.call('r', key('y'))).toBeInstanceOf(FlowException);
    a.sentinel.rules.flow.loadRules([]);
    expect(await a.flood('r', 5, key('y'))).toBe(1);
  });

  test('two rules that count the same thing do not charge one counter twice', async () => {
    const [a] = await fleet(server, 1, { flow: [shared(10), shared(6)] });
    expect(await a.flood('r', 20)).toBe(6);
  });

  test('local rules go first, and get their tokens back when the store refuses', async () => {
    const [a] = await fleet(server, 1, { paramFlow: [sharedPerKey(2)], flow: [shared(5, { clusterMode: false })] });
    expect(await a.flood('r', 5, key('x'))).toBe(2);
    expect([await a.flood('r', 2, key('y')), await a.flood('r', 2, key('z'))]).toEqual([2, 1]);
    a.sentinel.rules.flow.loadRules([]);
    expect(await a.flood('r', 2, key('z'))).toBe(1);
  });

  test('the store is asked before a worker is taken, and refunded if the call never starts', async () => {
    const bulkhead = [{ resource: 'r', type: 'queue', maxConcurrent: 1, maxQueued: 1 }];
    const [a] = await fleet(server, 1, { paramFlow: [sharedPerKey(1)], bulkhead });
    const work = deferred();
    const running = a.sentinel.run('r', () => work.promise, key('x'));
    await eventually(() => a.sentinel.stats('r').active === 1);
    expect(await a.call('r', key('x'))).toBeInstanceOf(ParamFlowException);
    const [queued, overflowing] = [a.call('r', key('y')), a.call('r', key('z'))];
    expect(await overflowing).toMatchObject({ kind: 'bulkhead' });
    work.resolve();
    await Promise.all([running, queued]);
    expect([await a.flood('r', 1, key('y')), await a.flood('r', 1, key('z'))]).toEqual([0, 1]);
  });

  test('a call that is cancelled before the answer is refunded', async () => {
    const [a] = await fleet(server, 1, { flow: [shared(3)] });
    const controller = new AbortController();
    const [cancelled, kept] = [a.call('r', { signal: controller.signal }), a.call('r')];
    controller.abort(new Error('gone'));
    await expect(cancelled).rejects.toThrow('gone');
    await kept;
    expect(await a.flood('r', 5)).toBe(2);
  });

  test("the body runs in its caller's async context", async () => {
    const [a] = await fleet(server, 1, { flow: [shared(9)] });
    const storage = new AsyncLocalStorage();
    const calls = [1, 2].map((id) => storage.run(id, () => a.sentinel.run('r', () => storage.getStore())));
    expect(await Promise.all(calls)).toEqual([1, 2]);
  });

  test('a call that cannot wait gets the local share, and the fleet counts it', async () => {
    const [a, b] = await fleet(server, 2, { flow: [shared(10)] });
    expect(a.passes('r', 10)).toBe(5);
    await a.call('r', { count: 0 });
    expect(await b.flood('r', 10)).toBe(5);
  });

  test('a share is at least one call', async () => {
    const [a] = await fleet(server, 3, { paramFlow: [sharedPerKey(2)] });
    expect(a.passes('r', 3, key('x'))).toBe(1);
  });

  test.each(['rule', 'mode'])('a dry run by %s never delays, and reports by the count of the fleet', async (by) => {
    const [a, b] = await fleet(server, 2, { flow: [shared(4, { dryRun: by === 'rule' })] });
    if (by === 'mode') a.sentinel.mode = b.sentinel.mode = 'dry-run';
    const reported = ({ events }) => events.filter(({ type, dryRun }) => type === 'blocked' && dryRun).length;
    let started = 0;
    for (let call = 0; call < 5; call++) void a.sentinel.run('r', () => started++);
    expect(started).toBe(5);
    await eventually(() => reported(a) === 1);
    expect(await b.flood('r', 3)).toBe(3);
    await eventually(() => reported(b) === 3);
  });

  test.each(['sliding-window', 'token-bucket'])('a %s keeps its count when count changes', async (controlBehavior) => {
    const [a] = await fleet(server, 1, { flow: [shared(3, { controlBehavior })] });
    expect(await a.flood('r', 9)).toBe(3);
    a.sentinel.rules.flow.loadRules([shared(5, { controlBehavior })]);
    expect(await a.flood('r', 9)).toBe(2);
  });

  // https://github.com/jmcdo29/nest-lab/issues/55
  test('count: 0 is a clean refusal', async () => {
    const [a] = await fleet(server, 1, { flow: [shared(0, { controlBehavior: 'token-bucket' })] });
    expect(await a.call('r')).toMatchObject({ kind: 'flow', retryAfterMs: undefined });
    expect(a.logs).toEqual([]);
  });

  test('settle reaches the store, up and down', async () => {
    const [a, b] = await fleet(server, 2, { flow: [shared(10)] });
    await a.sentinel.run('r', (entry) => entry.settle(7));
    await a.sentinel.run('r', (entry) => entry.settle(1), { count: 3 });
    await a.call('r', { count: 0 });
    expect(await b.flood('r', 10)).toBe(2);
  });

  test("a lock-out holds on every instance, and a reset lifts it and the others' memory of it", async () => {
    const [a, b] = await fleet(server, 2, { paramFlow: [sharedPerKey(1, { blockForSec: 86_400 })] });
    expect([await a.flood('r', 2, key('x')), await a.flood('r', 2, key('y'))]).toEqual([1, 1]);
    expect((await b.call('r', key('x'))).retryAfterMs).toBeGreaterThan(86_000_000);
    expect(b.passes('r', 1, key('x'))).toBe(0);
    await a.sentinel.reset('r', 'x');
    await eventually(async () => (await b.flood('r', 1, key('x'))) === 1);
    expect(await b.flood('r', 1, key('y'))).toBe(0);
  });

  test("a reset of a resource or of everything reaches the store, under the client's own prefix too", async () => {
    const prefixed = { connect: () => connect(server, { keyPrefix: 'app[1]:', db: 2 }) };
    const [a] = await fleet(prefixed, 1, { flow: [shared(2, { resource: 'r*' }), shared(2, { resource: 'rr' })] });
    const round = async () => [await a.flood('r*', 5), await a.flood('rr', 5)];
    await round();
    await a.sentinel.reset('r*');
    a.clock.advance(1000);
    expect(await round()).toEqual([2, 0]);
    await a.sentinel.reset();
    expect(await round()).toEqual([2, 2]);
  });

  test('the reset of a key takes effect before the next call, though nobody awaits it', async () => {
    const [a] = await fleet(server, 1, { paramFlow: [sharedPerKey(2)] });
    await a.flood('r', 5, key('x'));
    void a.sentinel.reset('r', 'x');
    expect(await a.flood('r', 5, key('x'))).toBe(2);
  });

  test('a key is reset on a name that only another instance has met', async () => {
    const [a, b] = await fleet(server, 2, { paramFlow: [sharedPerKey(1, { resource: 'r.*', regex: true })] });
    await a.call('r1', key('x'));
    await b.sentinel.reset('r1', 'x');
    expect(await a.flood('r1', 2, key('x'))).toBe(1);
  });

  test('thresholdType 0 follows the live instances', async () => {
    const rule = (resource) => shared(2, { resource, clusterConfig: { thresholdType: 0 } });
    const [a, , c] = await fleet(server, 3, { flow: [rule('r'), rule('s')] });
    expect(await a.flood('r', 20)).toBe(6);
    await c.sentinel.close();
    await eventually(() => a.status().instances === 2);
    expect(await a.flood('s', 20)).toBe(4);
  });

  test('an instance that dies without leaving stops counting', async () => {
    const [a, b] = await fleet(server, 2, {});
    b.client.disconnect();
    await eventually(() => a.status().instances === 1);
  });

  test('instances read the reports of all, and hear commands', async () => {
    const [a, b] = await fleet(server, 2, {});
    a.sentinel.cluster.setReport(() => ({ passed: 7 }));
    b.sentinel.cluster.setReport(() => 'x'.repeat(200_000));
    await eventually(
      async () => b.logs.length > 0 && (await b.sentinel.cluster.reports()).some(({ report }) => report),
    );
    const reports = new Map((await b.sentinel.cluster.reports()).map(({ id, report }) => [id, report]));
    expect(reports).toEqual(
      new Map([
        [a.sentinel.cluster.id, { passed: 7 }],
        [b.sentinel.cluster.id, undefined],
      ]),
    );
    expect(b.logs).toEqual([expect.stringContaining('may be at most 131072')]);

    const heard = [];
    b.sentinel.cluster.onCommand((command) => heard.push(command));
    for (const junk of ['null', '{', '{"type":"reset","key":1}'])
      await a.client.publish(`${a.prefix}:v1:messages:0`, junk);
    await a.sentinel.cluster.broadcast({ force: 'open' });
    await eventually(() => heard.length > 0);
    expect(heard).toEqual([{ force: 'open' }]);
    await expect(a.sentinel.cluster.broadcast('x'.repeat(5000))).rejects.toThrow('at most 4096');
  });

  test("close refuses a waiting call, and leaves the user's client open and as it was", async () => {
    const client = connect(server);
    await client.ping();
    const listeners = () => ['error', 'close', 'ready'].map((event) => client.listenerCount(event));
    const before = listeners();
    const [a] = await fleet({ connect: () => client }, 1, { flow: [shared(5)] });
    await a.call('r', { count: 0 });
    const waiting = a.call('r');
    await a.sentinel.close();
    expect(await waiting).toBeInstanceOf(FlowException);
    expect([await client.ping(), listeners(), a.passes('r', 1)]).toEqual(['PONG', before, 1]);
    await eventually(async () => (await client.pubsub('CHANNELS', `${a.prefix}*`)).length === 0);
    const [next] = await fleet(server, 1, { flow: [shared(5)] }, { prefix: a.prefix });
    expect(await next.flood('r', 9)).toBe(5);
  });

  test('bad options are named', () => {
    const client = connect(server, { lazyConnect: true });
    expect(() => new RedisStore({ client: 'redis://:secret@host' })).toThrow(
      /^RedisStore needs a client from ioredis(?!.*secret)/,
    );
    expect(() => new RedisStore({ client, timeout: 5 })).toThrow('Did you mean "timeoutMs"?');
    expect(() => new RedisStore({ client, timeoutMs: 0 })).toThrow('timeoutMs is 0');
    expect(() => new RedisStore({ client, prefix: '{a}' })).toThrow('without braces');
    expect(() => new RedisStore({ client, onStoreError: 'open' })).toThrow('one of local, allow, deny');
    expect(() => new Sentinel({ cluster: client })).toThrow('cluster must be a store');
  });
});
