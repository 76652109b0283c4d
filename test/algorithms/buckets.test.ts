import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { FlowRule } from 'nestjs-sentinel/core';
import { SEEDED, setup } from '../support/engine.js';

function limitedBy(rule: Omit<FlowRule, 'resource'>) {
  const context = setup({ flow: [{ resource: 'r', ...rule }] });
  const wait = (signal?: AbortSignal) =>
    context.sentinel.acquire('r', { signal }).then(
      (entry) => (entry.exit(), entry.waitedMs),
      (error) => error.name,
    );
  const waits = (calls: number) => {
    const all = Promise.all(Array.from({ length: calls }, () => wait()));
    context.clock.advance(20_000);
    return all;
  };
  return { ...context, wait, waits };
}

describe('the token bucket', () => {
  it('decides as a bucket of whole thousandths of a token does', () => {
    const calls = fc.array(fc.tuple(fc.nat(700), fc.integer({ min: 1, max: 4 })), { minLength: 40 });
    const property = fc.property(fc.integer({ min: 1, max: 9 }), fc.nat(5), calls, (count, burstCount, steps) => {
      const { clock, refusal } = limitedBy({ count, burstCount, controlBehavior: 'token-bucket' });
      const capacity = (count + burstCount) * 1000;
      let held = capacity;
      for (const [gapMs, cost] of steps) {
        clock.advance(gapMs);
        held = Math.min(capacity, held + gapMs * count);
        expect(refusal('r', { count: cost }) === undefined).toBe(held >= cost * 1000);
        if (held >= cost * 1000) held -= cost * 1000;
      }
    });
    fc.assert(property, SEEDED);
  });

  it('takes a fractional rate, a capacity, and code 0 with a burst', () => {
    const { passes, refusal } = limitedBy({ count: 0.5, controlBehavior: 'token-bucket' });
    expect([passes('r', 3), refusal('r')?.retryAfterMs]).toEqual([1, 2000]);
    expect(limitedBy({ count: 10, capacity: 3, controlBehavior: 'token-bucket' }).passes('r', 20)).toBe(3);
    expect(limitedBy({ count: 10, burstCount: 5, controlBehavior: 0 }).passes('r', 20)).toBe(15);
  });

  it('tells a call that cannot wait when it will not have to', () => {
    const { refusal } = limitedBy({ count: 1, controlBehavior: 'token-bucket', maxQueueingTimeMs: 400 });
    expect([refusal('r'), refusal('r')?.retryAfterMs]).toEqual([undefined, 1000]);
  });

  it('waits up to maxQueueingTimeMs', async () => {
    const { waits } = limitedBy({ count: 2, controlBehavior: 'token-bucket', maxQueueingTimeMs: 1000 });
    expect(await waits(5)).toEqual([0, 0, 500, 1000, 'FlowException']);
  });
});

describe('the leaky bucket', () => {
  it('spaces calls evenly, for up to 500 ms or capacity waiting calls', async () => {
    expect(await limitedBy({ count: 4, controlBehavior: 2 }).waits(4)).toEqual([0, 250, 500, 'FlowException']);
    expect(await limitedBy({ count: 10, controlBehavior: 2, capacity: 1 }).waits(3)).toEqual([0, 100, 'FlowException']);
  });

  // https://github.com/alibaba/Sentinel/issues/1615
  it('gives one call in 5 s at 0.2 a second', async () => {
    const { waits } = limitedBy({ count: 0.2, controlBehavior: 2, maxQueueingTimeMs: 10_000 });
    expect(await waits(4)).toEqual([0, 5000, 10_000, 'FlowException']);
  });

  // https://github.com/alibaba/Sentinel/issues/1615
  it.each([1500, 5000])('holds %d a second under overload', (count) => {
    const { sentinel, clock, wait } = limitedBy({ count, controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 20 });
    for (let ms = 0; ms < 1000; ms++) {
      for (let call = 0; call < 7; call++) void wait();
      clock.advance(1);
    }
    expect(Math.abs(sentinel.stats('r').passed - count)).toBeLessThanOrEqual(1);
  });

  it('refuses a call through entry that would have to wait, and spends nothing on it', async () => {
    const { refusal, waits } = limitedBy({ count: 10, controlBehavior: 2 });
    expect([refusal('r'), refusal('r')?.retryAfterMs]).toEqual([undefined, 100]);
    expect(await waits(1)).toEqual([100]);
  });
});

it.each(['leaky-bucket', 'token-bucket', 'warm-up-queue'] as const)(
  '%s gives the place of a cancelled call to the next',
  async (controlBehavior) => {
    const { wait, waits } = limitedBy({ count: 1, controlBehavior, maxQueueingTimeMs: 1000 });
    const controller = new AbortController();
    const first = [wait(), wait(controller.signal)];
    controller.abort();
    expect([...(await Promise.all(first)), ...(await waits(1))]).toEqual([0, 'AbortError', 1000]);
  },
);

it.each(['leaky-bucket', 'token-bucket'] as const)(
  '%s does not give out a time twice when a call in the middle of the line is cancelled',
  async (controlBehavior) => {
    const { wait, waits } = limitedBy({ count: 1, controlBehavior, maxQueueingTimeMs: 5000 });
    const controller = new AbortController();
    const first = [wait(), wait(controller.signal), wait()];
    controller.abort();
    expect([...(await waits(1)), ...(await Promise.all(first))]).toEqual([3000, 0, 'AbortError', 2000]);
  },
);

describe('warm-up', () => {
  it('counts the calls that another rule has made wait', async () => {
    const pacing = { resource: 'r', count: 100, controlBehavior: 'leaky-bucket' } as const;
    const { sentinel, waits } = limitedBy(pacing);
    sentinel.rules.flow.loadRules([pacing, { resource: 'r', count: 9, controlBehavior: 'warm-up' }]);
    expect(await waits(4)).toEqual([0, 10, 20, 'FlowException']);
  });

  it('climbs from a third of count, and cools when idle', () => {
    const { clock, passes } = limitedBy({ count: 30, controlBehavior: 'warm-up', warmUpPeriodSec: 5 });
    const ramp = Array.from({ length: 8 }, () => (clock.advance(1000), passes('r', 50)));
    expect(ramp).toEqual([10, 10, 12, 13, 16, 21, 30, 30]);
    clock.advance(60_000);
    expect(passes('r', 50)).toBe(10);
  });

  it('warms even when a third of count is less than one call', () => {
    const { clock, passes } = limitedBy({ count: 2, controlBehavior: 1 });
    const ramp = Array.from({ length: 20 }, () => (clock.advance(1000), passes('r', 5)));
    expect([ramp[0], ramp[19]]).toEqual([1, 2]);
  });

  it('paces at the cold rate with a queue', async () => {
    expect(await limitedBy({ count: 12, controlBehavior: 3 }).waits(4)).toEqual([0, 250, 500, 'FlowException']);
  });
});
