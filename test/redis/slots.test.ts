import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, jest, test } from '@jest/globals';
import fc from 'fast-check';
import { deferred, SEEDED, setup } from '../support/engine.js';
import { describeWith } from '../support/programs.js';
import { afterTest, eventually, fleet, ownServer, shared, sharedPerKey, suiteServer } from '../support/redis.js';

const bulkhead = (maxConcurrent: number, more = {}) => ({
  bulkhead: [{ resource: 'r', maxConcurrent, clusterMode: true, ...more }],
});
const queue = (maxConcurrent: number, more = {}) => bulkhead(maxConcurrent, { type: 'queue', ...more });

/** A call whose body runs until it is told to end. */
function hold({ sentinel }, options?) {
  const end = deferred();
  const call = { state: 'waiting', end: () => (end.resolve(), call.done), done: undefined };
  const body = () => ((call.state = 'running'), end.promise);
  call.done = sentinel.run('r', body, options).catch((error) => void (call.state = error.kind ?? error.name));
  return call;
}

async function decided(call) {
  await eventually(() => call.state !== 'waiting');
  return call;
}

const inLine = ({ client, prefix }, length: number) =>
  eventually(async () => {
    const [key] = (await client.keys(`${prefix}:v1:state:*slots*`)).sort();
    return (key ? await client.zcard(key) : 0) === length;
  });

test('an adaptive limit cannot be shared', () => {
  expect(() => setup(bulkhead('adaptive'))).toThrow('an adaptive limit belongs to one instance');
});

describeWith('redis-server', 'calls at once, across a fleet', () => {
  const server = suiteServer();

  test.each([
    ['bulkhead', bulkhead(2)],
    ['flow', { flow: [shared(2, { grade: 'concurrency', statIntervalMs: undefined })] }],
    ['paramFlow', { paramFlow: [sharedPerKey(2, { grade: 'concurrency', durationInSec: undefined })] }],
  ])('%s refuses the call that the fleet has no slot for, until one ends', async (kind, rules) => {
    const [a, b] = await fleet(server, 2, rules);
    const key = { args: ['x'] };
    const first = await decided(hold(a, key));
    await decided(hold(a, key));

    expect((await decided(hold(b, key))).state).toBe(kind);
    await first.end();
    await inLine(a, 1);
    expect((await decided(hold(b, key))).state).toBe('running');
  });

  test('each key has slots of its own, within the total', async () => {
    const [a, b] = await fleet(server, 2, queue(2, { paramIdx: 0, maxConcurrentPerKey: 1 }));
    const first = await decided(hold(a, { args: ['x'] }));
    const sameKey = hold(b, { args: ['x'] });

    const otherKey = await decided(hold(b, { args: ['y'] }));

    expect([sameKey.state, otherKey.state]).toEqual(['waiting', 'running']);
    await first.end();
    expect((await decided(sameKey)).state).toBe('running');
  });

  test('a freed slot wakes the longest waiter on any instance, which has not asked again', async () => {
    const [a, b, c] = await fleet(server, 3, queue(1));
    const first = await decided(hold(a));
    const second = hold(b);
    await inLine(a, 2);
    const third = hold(c);
    await inLine(a, 3);
    // Its renewals no longer arrive, so only a message can start it.
    jest.spyOn(b.client, 'evalsha').mockReturnValue(new Promise(() => {}));

    await first.end();

    expect([(await decided(second)).state, third.state]).toEqual(['running', 'waiting']);
    jest.restoreAllMocks();
  });

  test('the line is bounded in length and in time, and a call that leaves it gives up its place', async () => {
    const [a, b] = await fleet(server, 2, queue(1, { maxQueued: 2, maxWaitMs: 500 }));
    await decided(hold(a));
    const leaving = new AbortController();
    const [patient, aborted] = [hold(b), hold(b, { signal: leaving.signal })];
    await inLine(b, 3);

    expect((await decided(hold(a))).state).toBe('bulkhead');
    leaving.abort();
    b.clock.advance(500);
    await inLine(a, 1);
    expect([patient.state, aborted.state]).toEqual(['bulkhead', 'AbortError']);
  });

  test('a call that cannot wait takes a slot of the share, and the fleet counts it', async () => {
    const [a, b] = await fleet(server, 2, bulkhead(2));

    const entry = a.sentinel.entry('r');
    await inLine(a, 1);

    expect(a.refusal('r')?.kind).toBe('bulkhead');
    expect([(await decided(hold(b))).state, (await decided(hold(b))).state]).toEqual(['running', 'bulkhead']);
    entry.exit();
    await inLine(a, 1);
  });

  test('raising the limit starts the calls that wait, and an edit forgets no running call', async () => {
    const [a] = await fleet(server, 1, queue(1));
    await decided(hold(a));
    const waiter = hold(a);
    await inLine(a, 2);

    a.sentinel.rules.bulkhead.loadRules(queue(2, { maxQueued: 0 }).bulkhead);

    expect([(await decided(waiter)).state, (await decided(hold(a))).state]).toEqual(['running', 'bulkhead']);
  });

  test('whatever the calls do, no more run than there are slots, and every slot comes back', async () => {
    const all = await fleet(server, 4, queue(5));
    const plans = fc.record({ on: fc.nat(3), ms: fc.nat(3), ends: fc.constantFrom('well', 'badly', 'early') });
    let [running, most] = [0, 0];

    const run = async ({ on, ms, ends }) => {
      const body = async () => {
        most = Math.max(most, ++running);
        await sleep(ms);
        running--;
        if (ends === 'badly') throw new Error('failed');
      };
      const signal = ends === 'early' ? AbortSignal.timeout(ms) : undefined;
      await all[on].sentinel.run('r', body, { signal }).catch(() => {});
    };
    const property = fc.asyncProperty(fc.array(plans, { minLength: 30, maxLength: 60 }), async (calls) => {
      await Promise.all(calls.map(run));
      await inLine(all[0], 0);
    });
    await fc.assert(property, { ...SEEDED, numRuns: 15 });

    expect(most).toBe(5);
  });

  test("a living instance keeps its slot past a lease's life, and a dead one's comes free", async () => {
    const [a] = await fleet(server, 1, queue(2));
    await decided(hold(a));
    const args = [`${server.port}`, a.prefix, JSON.stringify(queue(2))];
    const doomed = fork('test/support/slot-holder.ts', args, { execArgv: ['--import', 'tsx'] });
    afterTest(() => doomed.kill('SIGKILL'));
    await once(doomed, 'message');
    const [next, last] = [hold(a), hold(a)];
    await inLine(a, 4);

    doomed.kill('SIGKILL');

    expect([(await decided(next)).state, last.state]).toEqual(['running', 'waiting']);
  }, 40_000);

  test('in an outage each instance has its share, and its running calls count once Redis is back', async () => {
    const own = await ownServer();
    const [a, b] = await fleet(own, 2, bulkhead(4), { timeoutMs: 500 });
    await own.stop();

    const during = [await decided(hold(a)), await decided(hold(a)), await decided(hold(a))];
    await own.start();
    await eventually(() => a.status().store === 'up' && b.status().store === 'up');
    await inLine(a, 2);
    const after = [await decided(hold(b)), await decided(hold(b)), await decided(hold(b))];

    for (const calls of [during, after])
      expect(calls.map((it) => it.state)).toEqual(['running', 'running', 'bulkhead']);
  });
});
