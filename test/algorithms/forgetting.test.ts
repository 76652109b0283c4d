import { describe, expect, it } from '@jest/globals';
import { createLimiter } from '../../lib/algorithms/rate/create-limiter.js';
import { HitLog, WindowSpec } from '../../lib/algorithms/rate/hit-log.js';
import { PASS } from '../../lib/algorithms/rate/limiter.js';

function limiterOf(controlBehavior, fields = {}) {
  const limiter = createLimiter({ controlBehavior, count: 10, intervalMs: 1000, ...fields });
  const state = limiter.create(0);
  const take = (count: number, now: number) => {
    if (limiter.check(state, count, now) !== PASS) return;
    limiter.spend(state, count, now);
    limiter.record(state, count, now);
  };
  return { limiter, state, take, isIdleAt: (now: number) => limiter.isIdle(state, now) };
}

describe('a state may be dropped', () => {
  it.each([
    ['sliding-window', 1, 1000, {}],
    ['token-bucket', 10, 1000, {}],
    ['stepped-bucket', 30, 3000, { burstCount: 20 }],
    // The next call may be a batch, which has to wait out its own cost.
    ['leaky-bucket', 1, 60_000, {}],
    ['leaky-bucket', 1000, 100_000, {}],
  ])('by a %s that was charged %d, after %d ms and no sooner', (behavior, cost, idleAtMs, fields) => {
    const { take, isIdleAt } = limiterOf(behavior, fields);
    take(cost, 0);
    expect([isIdleAt(idleAtMs - 1), isIdleAt(idleAtMs)]).toEqual([false, true]);
  });

  it('by a warm-up only once it is cold again', () => {
    const { take, isIdleAt } = limiterOf('warm-up', { warmUpPeriodSec: 10 });
    for (let now = 0; now < 30_000; now += 50) take(1, now);
    expect([isIdleAt(33_000), isIdleAt(45_000)]).toEqual([false, true]);
  });

  it('by a window only once no waiting call has room held in it', () => {
    const { limiter, state, isIdleAt } = limiterOf('sliding-window');
    limiter.reserve(state, 1);
    expect(isIdleAt(5000)).toBe(false);
    limiter.reserve(state, -1);
    expect(isIdleAt(5000)).toBe(true);
  });
});

it('lets go of expired hits, though nobody asks for their sum', () => {
  const [span, log] = [new WindowSpec(1000), new HitLog()];
  const slots = () => {
    const times = [];
    log.some((at) => void times.push(at));
    return times;
  };
  for (let now = 0; now < 100_000; now += 100) span.add(log, 1, now);
  expect(slots().length).toBeLessThan(30);
  span.add(log, 1, 200_000);
  expect(slots()).toEqual([200_000]);
});

it.each([{ count: 5 }, { intervalMs: 2000 }, { sampleCount: 2 }])(
  'takes over the hits of a window after %j',
  (change) => {
    const { limiter, state, take } = limiterOf('sliding-window');
    const successor = limiterOf('sliding-window', change).limiter;
    take(4, 0);

    const inherited = successor.inherit(limiter, state, 100);

    expect(successor.used(inherited, 100)).toBe(4);
  },
);
