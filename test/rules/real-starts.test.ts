import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { Sentinel } from 'nestjs-sentinel/core';
import { ManualClock } from 'nestjs-sentinel/testing';
import { deferred, flush, SEEDED, START_MS } from '../support/engine.js';

/** A clock whose time can pass while no timer fires, as it does when the event loop is blocked. */
function stallingClock() {
  const timers = new ManualClock(START_MS);
  let stalledUntil = 0;
  const now = () => Math.max(timers.now(), stalledUntil);
  return {
    now,
    setTimer: (delayMs, callback, keepAlive) => timers.setTimer(now() - timers.now() + delayMs, callback, keepAlive),
    advance: (ms: number) => timers.advance(now() - timers.now() + ms),
    stall: (ms: number) => void (stalledUntil = now() + ms),
  };
}

const COUNT = 10;
/** The most starts in any second. A bucket may catch up by 20 ms, and a token bucket also spends what it holds. */
const MOST_A_SECOND = { 'sliding-window': COUNT, 'leaky-bucket': COUNT + 1, 'token-bucket': COUNT + 3 + 1 };

const step = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(fc.constant('call'), fc.integer({ min: 1, max: 15 })) },
  { weight: 4, arbitrary: fc.tuple(fc.constant('advance'), fc.integer({ min: 1, max: 700 })) },
  fc.tuple(fc.constant('stall'), fc.integer({ min: 1, max: 2500 })),
  fc.tuple(fc.constantFrom('hang', 'release', 'cancel', 'edit', 'resize'), fc.nat(30)),
);

describe.each(['flow', 'paramFlow'])('a %s rate', (kind) => {
  it.each(Object.entries(MOST_A_SECOND))(
    'of a %s holds on real starts, whatever happens to waiting calls',
    async (controlBehavior, most) => {
      let mostSeen = 0;
      const property = fc.asyncProperty(fc.array(step, { minLength: 60, maxLength: 90 }), async (steps) => {
        const clock = stallingClock();
        const sentinel = new Sentinel({ clock, logger: { log() {}, warn() {}, error() {} } });
        const rule = { count: COUNT, controlBehavior, ...(kind === 'flow' ? {} : { paramIdx: 0 }) };
        const size = controlBehavior === 'token-bucket' ? { capacity: 3 } : {};
        const edit = (n) => sentinel.rules[kind].set('r', [{ ...rule, ...size, maxQueueingTimeMs: 3000 + n }]);
        const resize = (n) =>
          sentinel.rules.bulkhead.set('r', [{ type: 'queue', maxConcurrent: 1 + n, maxWaitMs: 9000 }]);
        const [starts, controllers, calls] = [[], [], []];
        let dependency;
        const call = () => {
          const controller = new AbortController();
          const arrivedAt = clock.now();
          const body = ({ waitedMs }) => {
            starts.push(arrivedAt + waitedMs);
            return dependency?.promise;
          };
          controllers.push(controller);
          calls.push(sentinel.run('r', body, { args: ['k'], signal: controller.signal }).catch(() => {}));
        };
        const release = () => void (dependency = dependency?.resolve());
        const actions = {
          call: (n) => Array.from({ length: n }, call),
          advance: clock.advance,
          stall: clock.stall,
          hang: () => (dependency ??= deferred()),
          cancel: (n) => controllers.at(-n)?.abort(),
          release,
          edit,
          resize,
        };
        edit(0);
        resize(1);

        for (const [action, n] of [...steps, ['release', 0], ['advance', 20_000], ['advance', 20_000]]) {
          actions[action](n);
          await flush();
        }
        await sentinel.close();
        await Promise.all(calls);

        const busiest = Math.max(0, ...starts.map((at) => starts.filter((it) => it <= at && it > at - 999.9).length));
        mostSeen = Math.max(mostSeen, busiest);
        expect(busiest).toBeLessThanOrEqual(most);
        expect(sentinel.stats('r')).toMatchObject({ active: 0, queued: 0 });
      });

      await fc.assert(property, { ...SEEDED, numRuns: 40 });

      expect(mostSeen).toBeGreaterThanOrEqual(COUNT);
    },
  );
});
