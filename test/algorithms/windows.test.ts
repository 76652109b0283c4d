import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SEEDED, setup, START_MS } from '../support/engine.js';

type Hit = { at: number; cost: number };

const heldAt = (hits: Hit[], now: number, spanMs: number) =>
  hits.filter(({ at }) => at <= now && at > now - spanMs).reduce((sum, { cost }) => sum + cost, 0);

/** Gaps as a share of the interval: bursts, ordinary gaps, and gaps that land next to its end. */
const gap = fc.oneof(fc.constant(0), fc.double({ min: 0, max: 0.3, noNaN: true }), fc.constantFrom(0.0004, 0.9995, 1));
const traffic = fc.array(fc.record({ gap, cost: fc.constantFrom(1, 1, 1, 2, 5, 0.5, 0) }), {
  minLength: 30,
  maxLength: 120,
});
const limit = fc.integer({ min: 1, max: 12 });
const interval = fc.constantFrom(7, 250, 1000, 1500, 60_000);

describe('the sliding window', () => {
  it('never holds more than count in a span, and refuses only within 0.1% of a full one', () => {
    const property = fc.property(limit, interval, traffic, (count, statIntervalMs, calls) => {
      const { clock, refusal } = setup({ flow: [{ resource: 'r', count, statIntervalMs }] });
      const hits: Hit[] = [];
      for (const { gap, cost } of calls) {
        clock.advance(gap * statIntervalMs);
        const now = clock.now();
        if (refusal('r', { count: cost })) {
          expect(heldAt(hits, now, statIntervalMs * 1.001 + 0.001) + cost).toBeGreaterThan(count);
        } else {
          hits.push({ at: now, cost });
          expect(heldAt(hits, now, statIntervalMs)).toBeLessThanOrEqual(count);
        }
      }
    });
    fc.assert(property, SEEDED);
  });

  it('is exact to the millisecond for a second, also while count changes', () => {
    const property = fc.property(fc.array(limit, { minLength: 1 }), traffic, (counts, calls) => {
      const { sentinel, clock, refusal } = setup();
      const hits: Hit[] = [];
      calls.forEach(({ gap, cost }, index) => {
        const count = counts[Math.floor(index / 10) % counts.length];
        if (index % 10 === 0) sentinel.rules.flow.set('r', [{ count }]);
        clock.advance(Math.floor(gap * 1000));
        const fits = heldAt(hits, clock.now(), 1000) + cost <= count;
        expect(refusal('r', { count: cost }) === undefined).toBe(fits);
        if (fits) hits.push({ at: clock.now(), cost });
      });
    });
    fc.assert(property, SEEDED);
  });

  it('holds for the times at which calls start, next to a rule that delays them', async () => {
    const pacer = fc.constantFrom('leaky-bucket' as const, 'token-bucket' as const, 'warm-up-queue' as const);
    const property = fc.asyncProperty(limit, limit, pacer, traffic, async (count, pace, controlBehavior, calls) => {
      const pacing = { resource: 'r', count: pace, controlBehavior, maxQueueingTimeMs: 3000 };
      const { sentinel, clock } = setup({ flow: [{ resource: 'r', count }, pacing] });
      const outcomes = calls.map(({ gap, cost }) => {
        clock.advance(Math.round(gap * 8000) / 8);
        const arrivedAt = clock.now();
        return sentinel.acquire('r', { count: cost }).then(
          ({ waitedMs }) => [{ at: arrivedAt + waitedMs, cost }],
          () => [],
        );
      });
      clock.advance(4000);
      const hits = (await Promise.all(outcomes)).flat();
      for (const { at } of hits) expect(heldAt(hits, at, 1000)).toBeLessThanOrEqual(count);
    });
    await fc.assert(property, SEEDED);
  });

  it('admits fractional costs that add up to count, however their sum rounds', () => {
    expect(setup({ flow: [{ resource: 'r', count: 0.3 }] }).passes('r', 5, { count: 0.1 })).toBe(3);
  });

  // https://github.com/alibaba/Sentinel/issues/1028
  it('explains a refusal across the edge of a second', () => {
    const { clock, passes, refusal } = setup({ flow: [{ resource: 'r', count: 200 }] });
    clock.advance(900);
    expect(passes('r', 200)).toBe(200);
    clock.advance(200);
    expect(passes('r', 10)).toBe(0);
    expect(refusal('r')).toMatchObject({
      kind: 'flow',
      resource: 'r',
      rule: { count: 200 },
      observed: 200,
      retryAfterMs: 800,
    });
  });
});

describe('windows in buckets', () => {
  it('restarts a fixed window at each multiple of the interval', () => {
    const property = fc.property(limit, interval, traffic, (count, statIntervalMs, calls) => {
      const { clock, refusal } = setup({
        flow: [{ resource: 'r', count, statIntervalMs, controlBehavior: 'fixed-window' }],
      });
      const used = new Map<number, number>();
      for (const { gap, cost } of calls) {
        clock.advance(Math.floor(gap * statIntervalMs));
        const window = Math.floor(clock.now() / statIntervalMs);
        const total = (used.get(window) ?? 0) + cost;
        expect(refusal('r', { count: cost }) === undefined).toBe(total <= count);
        if (total <= count) used.set(window, total);
      }
    });
    fc.assert(property, SEEDED);
  });

  it("gives Sentinel's two buckets with sampleCount 2", () => {
    const { clock, passes } = setup({ flow: [{ resource: 'r', count: 100, sampleCount: 2 }] });
    const passesAt = (ms: number) => (clock.advance(START_MS + ms - clock.now()), passes('r', 150));
    expect([499, 999, 1000].map(passesAt)).toEqual([100, 0, 100]);
  });
});
