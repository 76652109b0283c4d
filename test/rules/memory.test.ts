import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { liveBytes } from '../../bench/support/memory.js';
import { SEEDED, setup } from '../support/engine.js';

const DAY_MS = 86_400_000;
const daily = (count: number) => setup({ paramFlow: [{ resource: 'r', paramIdx: 0, count, durationInSec: 86_400 }] });

it.each([16, 1000])('keeps a busy key with a daily quota of %d within 1 KB', async (count) => {
  const KEYS = 3000;
  const { sentinel, clock } = daily(count);
  clock.setTimer = () => ({ cancel() {}, keepAlive() {} });
  const before = await liveBytes();

  for (let round = 0; round < Math.min(count, 120); round++) {
    clock.advance(DAY_MS / 121);
    for (let key = 0; key < KEYS; key++) sentinel.entry('r', { args: [key] }).exit();
  }

  expect(((await liveBytes()) - before) / KEYS).toBeLessThan(1024);
  expect(sentinel.stats('r').blocked).toBe(0);
});

it("never passes a key's limit, and is at most 2% of the interval too strict", () => {
  const gaps = fc.array(fc.nat(40), { minLength: 300, maxLength: 400 });
  const property = fc.property(fc.integer({ min: 10, max: 60 }), gaps, (count, gapsMs) => {
    const { clock, passes } = setup({ paramFlow: [{ resource: 'r', paramIdx: 0, count }] });
    const admitted: number[] = [];
    const within = (spanMs: number) => admitted.filter((at) => at > clock.now() - spanMs).length;
    for (const gapMs of gapsMs) {
      clock.advance(gapMs);

      if (passes('r', 1, { args: ['k'] }) === 1) admitted.push(clock.now());
      else expect(within(1020)).toBeGreaterThanOrEqual(count);

      expect(within(1000)).toBeLessThanOrEqual(count);
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 40 });
});

it('does not retain the text that a name was cut from', async () => {
  const { sentinel } = setup();
  const before = await liveBytes();

  for (let n = 0; n < 200; n++) sentinel.entry(`tenant-number-${n}-${'x'.repeat(100_000)}`.slice(0, 20)).exit();

  expect((await liveBytes()) - before).toBeLessThan(5_000_000);
  expect(sentinel.stats('tenant-number-0-xxxx').passed).toBe(1);
});
