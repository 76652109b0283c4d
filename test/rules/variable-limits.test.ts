import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Calendar } from '../../lib/algorithms/rate/calendar.js';
import { limitOf } from '../../lib/dashboard/page/words.js';
import { flush, SEEDED, setup } from '../support/engine.js';
import { describeWith } from '../support/programs.js';
import { eventually, fleet, ownServer, suiteServer } from '../support/redis.js';

const ALGORITHMS = ['sliding-window', 'fixed-window', 'token-bucket'];

async function allowed(sentinel, calls: number, options) {
  const all = await Promise.all(Array.from({ length: calls }, () => sentinel.consume('api', options)));
  return all.filter((it) => it.allowed).length;
}

test.each(ALGORITHMS)('%s: a key whose limit goes from 1 to 5 after one call has 4 left', async (algorithm) => {
  const { sentinel } = setup();
  const quota = { key: 'a', per: '1h', algorithm };

  expect(await allowed(sentinel, 9, { ...quota, limit: 1 })).toBe(1);
  expect(await allowed(sentinel, 9, { ...quota, limit: 5 })).toBe(4);
});

test('consume tells what is left, also when it refuses', async () => {
  const { sentinel, clock } = setup();
  const quota = { key: 7, limit: 5, per: '1m', cost: 3 };
  const figures = { limit: 5, used: 3, remaining: 2, resetAt: clock.now() + 60_000 };

  expect(await sentinel.consume('api', quota)).toEqual({ ...figures, allowed: true, retryAfterMs: 0 });
  expect(await sentinel.consume('api', quota)).toEqual({ ...figures, allowed: false, retryAfterMs: 60_000 });
  expect([await sentinel.usage('api', 7), await allowed(sentinel, 2, { ...quota, per: '1h' })]).toEqual([[figures], 1]);
  await expect(sentinel.consume('api', { ...quota, key: undefined })).rejects.toThrow('key is null');
});

test('the terms of keys that have gone quiet are freed', async () => {
  const rule = { resource: 'r', paramIdx: 0, count: 0, countFrom: { paramIdx: 1 } };
  const { sentinel, clock, passes } = setup({ paramFlow: [rule] });
  passes('r', 1, { args: ['a', 5] });

  for (let minutes = 0; minutes < 10; minutes++) {
    clock.advance(60_000);
    passes('r', 1, { args: ['b', 5] });
  }

  expect(await sentinel.usage('r', 'a')).toMatchObject([{ limit: undefined, used: 0 }]);
});

test.each([
  ['daily', 'America/New_York', '2027-03-14T12:00Z', '2027-03-14T05:00Z', '2027-03-15T04:00Z'],
  ['daily', 'America/Santiago', '2027-09-05T12:00Z', '2027-09-05T04:00Z', '2027-09-06T03:00Z'],
  ['weekly', 'Asia/Kathmandu', '2027-01-03T18:00Z', '2026-12-27T18:15Z', '2027-01-03T18:15Z'],
  ['monthly', 'Europe/Paris', '2027-03-31T21:59Z', '2027-02-28T23:00Z', '2027-03-31T22:00Z'],
  ['monthly', 'Pacific/Kiritimati', '2028-02-29T09:59Z', '2028-01-31T10:00Z', '2028-02-29T10:00Z'],
])('%s in %s around %s', (resets, zone, ...times) => {
  const [time, startsAt, endsAt] = times.map(Date.parse);

  expect(new Calendar(resets, zone).periodAt(time)).toEqual({ startsAt, endsAt });
});

test('a quota follows the wall clock when that jumps', async () => {
  const { sentinel, clock } = setup();
  const quota = { limit: 2, resets: 'daily' };
  await allowed(sentinel, 5, quota);

  clock.wallNow = () => clock.now() + 86_400_000;

  expect(await allowed(sentinel, 5, quota)).toBe(2);
});

test.each(['sliding-window', 'fixed-window'])('a %s that waits starts 25 each minute, in order', async (algorithm) => {
  const rule = { resource: 'r', count: 25, statIntervalMs: 60_000, controlBehavior: algorithm, maxWaitMs: 120_000 };
  const { sentinel, clock } = setup({ flow: [rule] });
  const [started, counts] = [[], []];
  let refused = 0;

  for (let call = 0; call < 80; call++) sentinel.run('r', () => started.push(call)).catch(() => refused++);
  for (const stepMs of [0, 59_999, 1, 60_000]) {
    clock.advance(stepMs);
    counts.push(await flush().then(() => started.length));
  }

  expect([counts, refused, started]).toEqual([[25, 25, 50, 75], 5, [...started.keys()]]);
});

test('a window that waits never starts more than its limit, and loses no call', async () => {
  const arrivals = fc.array(fc.record({ afterMs: fc.nat(700), count: fc.integer({ min: 1, max: 3 }) }), {
    minLength: 20,
  });
  const property = fc.asyncProperty(arrivals, async (calls) => {
    const { sentinel, clock } = setup({ flow: [{ resource: 'r', count: 3, maxWaitMs: 2500 }] });
    const [starts, ends] = [[], []];
    for (const { afterMs, count } of calls) {
      clock.advance(afterMs);
      const arrivedAt = clock.now();
      const note = ({ waitedMs }) => starts.push({ at: arrivedAt + waitedMs, count });
      ends.push(sentinel.run('r', note, { count }).catch(() => {}));
    }
    clock.advance(60_000);
    await Promise.all(ends);
    for (const { at } of starts) {
      const within = starts.filter((other) => other.at <= at && other.at > at - 999.99);
      expect(within.reduce((total, { count }) => total + count, 0)).toBeLessThanOrEqual(3);
    }
  });

  await fc.assert(property, SEEDED);
});

test("a window says that it ignores a maxQueueingTimeMs, unless that is Sentinel's default", () => {
  const logsOf = (maxQueueingTimeMs) => setup({ flow: [{ resource: 'r', count: 1, maxQueueingTimeMs }] }).logs;

  expect([logsOf(500), logsOf(2000)]).toEqual([[], [expect.stringContaining('set maxWaitMs')]]);
});

test('the dashboard says where a limit comes from', () => {
  const rule = { paramPath: 'user.id', count: 0, countFrom: { paramPath: 'user.quota' }, resets: 'monthly' };
  const [loaded] = setup({ paramFlow: [{ resource: 'r', group: 'api', ...rule }] }).sentinel.rules.paramFlow.getRules();

  expect(limitOf('paramFlow', loaded)).toBe('user.quota monthly (UTC) for each user.id, shared by api');
});

test('a range of addresses stands for each in it, wherever a rule lists them', () => {
  const { passes } = setup({
    authority: [{ resource: 'origin', strategy: 'deny', limitApp: '10.0.0.0/8' }],
    flow: [{ resource: 'when', count: 0, when: { paramPath: 'ip', notIn: ['192.168.0.0/16', '2001:db8::/32'] } }],
    paramFlow: [
      {
        resource: 'items',
        paramPath: 'ip',
        count: 1,
        paramFlowItemList: [
          { object: '10.0.0.0/8', count: 2 },
          { object: '10.1.0.0/16', count: 3 },
        ],
      },
    ],
  });
  const from = (name) => (ip) => passes(name, 5, { origin: ip, request: { ip } });

  expect(['10.2.3.4', '11.0.0.1', 'shop'].map(from('origin'))).toEqual([0, 5, 5]);
  expect(['::ffff:192.168.1.1', '2001:db8:1::5', '2001:db9::1'].map(from('when'))).toEqual([5, 5, 0]);
  expect(['10.1.0.1', '10.2.0.1', '10.2.0.2', '11.0.0.1'].map(from('items'))).toEqual([3, 2, 2, 1]);
});

describeWith('redis-server', 'limits from data, through a store', () => {
  const server = suiteServer();

  test.each([...ALGORITHMS.map((algorithm) => ({ algorithm, per: '7d' })), { resets: 'monthly' }])(
    '%j: a raised limit counts at once, and any instance can read the usage',
    async (time) => {
      const [a, b] = await fleet(server, 2, {});
      for (const { clock } of [a, b]) clock.wallNow = Date.now;
      const quota = { key: 'x', ...time };

      expect(await allowed(a.sentinel, 9, { ...quota, limit: 1 })).toBe(1);
      expect(await allowed(a.sentinel, 2, { ...quota, limit: 5 })).toBe(2);
      expect(await b.sentinel.consume('api', { ...quota, limit: 5 })).toMatchObject({ allowed: true, remaining: 1 });

      expect(await a.sentinel.usage('api', 'x')).toMatchObject([{ limit: 5, used: expect.closeTo(4), remaining: 1 }]);
      await b.sentinel.reset('api', 'x');
      expect(await allowed(a.sentinel, 9, { ...quota, limit: 5 })).toBe(5);
    },
  );

  test("a group's resources count together, and a calendar's next period starts afresh", async () => {
    const rule = { paramIdx: 0, count: 5, resets: 'daily', group: 'api', clusterMode: true };
    const rules = {
      paramFlow: [
        { resource: 'a', ...rule },
        { resource: 'b', ...rule, cost: 2 },
      ],
    };
    const [a, b] = await fleet(server, 2, rules);
    const key = { args: ['x'] };

    expect([await a.flood('b', 5, key), await b.flood('a', 5, key)]).toEqual([2, 1]);
    b.clock.advance(86_400_000);
    expect(await b.flood('a', 9, key)).toBe(5);
  });

  test("in an outage, each instance has its share of a call's limit, which is charged afterwards", async () => {
    const own = await ownServer();
    const [a, b] = await fleet(own, 2, {}, { timeoutMs: 500 });
    const quota = { key: 'x', limit: 10, resets: 'monthly' };
    await own.stop();

    expect(await allowed(a.sentinel, 20, quota)).toBe(5);
    await expect(a.sentinel.usage('api', 'x')).rejects.toThrow('is unknown');

    for (let minutes = 0; minutes < 10; minutes++) a.clock.advance(60_000);
    await own.start();
    await eventually(() => [a, b].every(({ status }) => status().store === 'up'));
    await allowed(a.sentinel, 1, { ...quota, cost: 0 });
    expect(await allowed(b.sentinel, 20, quota)).toBe(5);
  });

  test('a shared window lets calls wait', async () => {
    const rule = { resource: 'r', count: 2, statIntervalMs: 100, maxWaitMs: 5000, clusterMode: true };
    const [a] = await fleet(server, 1, { flow: [rule] });
    let passed;

    void a.flood('r', 5).then((count) => (passed = count));
    await eventually(() => (a.clock.advance(5), passed !== undefined));

    expect(passed).toBe(5);
  });
});
