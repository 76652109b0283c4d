import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { flush, SEEDED, setup } from '../support/engine.js';
import { describeWith } from '../support/programs.js';
import { connect, instance, suiteServer } from '../support/redis.js';
import { tellTime } from '../support/script-clock.js';

const outcomeOf = (call) =>
  call.then(
    (entry) => entry,
    ({ kind, observed, retryAfterMs }) => ({ kind, observed, retryAfterMs }),
  );

describeWith('redis-server', 'the script decides as the local limiters do', () => {
  const server = suiteServer();

  /** One Sentinel that counts locally, and one on Redis, whose script is told the same manual time. */
  async function pair(kind: string, rule: object) {
    const client = connect(server);
    const pending = await tellTime(client, () => remote.clock.now());
    const remote = await instance(
      client,
      { [kind]: [{ resource: 'r', ...rule, clusterMode: true }] },
      { prefix: randomUUID() },
    );
    const local = setup({ [kind]: [{ resource: 'r', ...rule }] });
    const quiet = async () => {
      do
        await Promise.all([...pending])
          .then(flush)
          .then(flush);
      while (pending.size > 0);
    };
    return { sides: [local, remote], quiet, end: () => remote.sentinel.close().then(() => client.disconnect()) };
  }

  async function compare(kind: string, rule: object, steps) {
    const { sides, quiet, end } = await pair(kind, rule);
    const made = sides.map(() => []);
    for (const step of steps) {
      sides.forEach(({ sentinel, clock }, side) => {
        const calls = made[side];
        const earlier = calls[calls.length - 1 - (step.back % calls.length)];
        if ('afterMs' in step) clock.advance(step.afterMs);
        else if ('settle' in step) earlier?.outcome?.settle?.(step.settle);
        else if ('cancel' in step) {
          if (earlier?.outcome === undefined) earlier?.controller.abort();
        } else {
          for (let left = step.calls; left > 0; left--) {
            const call = { controller: new AbortController(), outcome: undefined };
            const options = { count: step.count, args: [step.key], signal: call.controller.signal };
            void outcomeOf(sentinel.acquire('r', options)).then((outcome) => (call.outcome = outcome));
            calls.push(call);
          }
        }
      });
      await quiet();
    }
    for (const { clock } of sides) clock.advance(60_000);
    await quiet();
    expect(sides[1].status().store).toBe('up');
    await end();
    return made.map((calls) => calls.map(({ outcome }) => outcome));
  }

  function expectSame([local, remote]) {
    const near = (figure, within) => ({
      asymmetricMatch: (other) => other === figure || Math.abs(other - figure) <= within,
    });
    const seen = ({ kind, waitedMs, retryAfterMs }) => ({ kind, waitedMs, retryAfterMs });
    // Each side rounds its retry time up.
    const expected = local.map((it) => ({
      kind: it.kind,
      waitedMs: near(it.waitedMs, 0.001),
      retryAfterMs: near(it.retryAfterMs, 1),
    }));
    expect(remote.map(seen)).toEqual(expected);
  }

  const cost = fc.constantFrom(1, 1, 1, 2, 5, 0.5, 0);
  const steps = (key) =>
    fc.array(
      fc.oneof(
        { weight: 4, arbitrary: fc.record({ calls: fc.integer({ min: 1, max: 6 }), count: cost, key }) },
        {
          weight: 3,
          arbitrary: fc.record({ afterMs: fc.oneof(fc.nat(20), fc.nat(400), fc.constantFrom(500, 1000, 2000)) }),
        },
        fc.record({ back: fc.nat(8), settle: cost }),
        fc.record({ back: fc.nat(3), cancel: fc.constant(true) }),
      ),
      { minLength: 20, maxLength: 50 },
    );
  const count = fc.integer({ min: 0, max: 20 });
  const wait = fc.constantFrom(1, 250, 1500);
  const algorithms = {
    'sliding-window': {},
    'fixed-window': {},
    'token-bucket': { burstCount: fc.nat(4), maxQueueingTimeMs: fc.oneof(fc.constant(0), wait) },
    'leaky-bucket': { maxQueueingTimeMs: wait, capacity: fc.constantFrom(undefined, 3) },
  };
  const runs = { ...SEEDED, numRuns: 25 };

  test.each(Object.keys(algorithms))('flow, %s', async (name) => {
    const rules = fc.record({
      ...algorithms[name],
      count,
      controlBehavior: fc.constant(name),
      statIntervalMs: fc.constantFrom(100, 1000, 7000),
      sampleCount: fc.constantFrom(undefined, undefined, 2),
    });
    const property = fc.asyncProperty(rules, steps(fc.constant('')), async (rule, all) =>
      expectSame(await compare('flow', rule, all)),
    );
    await fc.assert(property, runs);
  });

  test.each(Object.keys(algorithms))('paramFlow, %s', async (name) => {
    const rules = fc.record({
      ...algorithms[name],
      count,
      controlBehavior: fc.constant(name),
      paramIdx: fc.constant(0),
      paramFlowItemList: fc.constant([{ object: 'b', count: 3 }]),
      blockForSec: fc.constantFrom(undefined, 0.3, 2),
    });
    const keys = fc.constantFrom('a', 'a', 'b');
    const property = fc.asyncProperty(rules, steps(keys), async (rule, all) =>
      expectSame(await compare('paramFlow', rule, all)),
    );
    await fc.assert(property, runs);
  });

  test('a window whose history is many pages long, with refunds far back', async () => {
    const all = Array.from({ length: 900 }, (_, turn) => [
      { calls: 1 + (turn % 2), count: turn % 97 === 0 ? 90 : 1 },
      ...(turn % 5 === 0 ? [{ back: (turn * 7) % 300, settle: 0 }] : []),
      { afterMs: 1 + (turn % 7) },
    ]).flat();
    const [local, remote] = await compare('flow', { count: 300 }, all);
    expect(local.filter(({ kind }) => kind).length).toBeGreaterThan(100);
    expectSame([local, remote]);
  });
});
