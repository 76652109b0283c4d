import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { SEEDED, setup } from '../support/engine.js';

const BEHAVIORS = [
  'sliding-window',
  'fixed-window',
  'token-bucket',
  'leaky-bucket',
  'warm-up',
  'warm-up-queue',
] as const;

const ruleOf = (controlBehavior: fc.Arbitrary<(typeof BEHAVIORS)[number]>) =>
  fc.record({
    resource: fc.constant('r'),
    controlBehavior,
    count: fc.integer({ min: 1, max: 12 }),
    statIntervalMs: fc.constantFrom(300, 1000, 7000),
    maxQueueingTimeMs: fc.constantFrom(1, 200, 5000),
    warmUpPeriodSec: fc.constantFrom(1, 10),
  });
const traffic = fc.array(
  fc.record({
    eighthsOfMs: fc.oneof(fc.constant(0), fc.nat(2400)),
    count: fc.constantFrom(1, 1, 2, 3),
    retries: fc.boolean(),
  }),
  { minLength: 30, maxLength: 60 },
);

/** Returns how many promises of a retry it has put to the test. */
function replay(flow: object[], calls: { eighthsOfMs: number; count: number; retries: boolean }[], isTight: boolean) {
  const { sentinel, clock, events } = setup({ flow: flow as never });
  const refusalOf = (count: number) => {
    events.length = 0;
    sentinel.run('r', () => {}, { count }).catch(() => {});
    return events.find((event) => event.type === 'blocked')?.error;
  };
  let tested = 0;
  for (const { eighthsOfMs, count, retries } of calls) {
    clock.advance(eighthsOfMs / 8);
    const retryAfterMs = refusalOf(count)?.retryAfterMs;
    // A bucket cannot know when the calls that another rule holds back will start.
    const isEstimate = flow.length > 1 && sentinel.stats('r').queued > 0;
    if (retryAfterMs === undefined || isEstimate || !retries) continue;
    clock.advance(retryAfterMs - 1);
    if (isTight) expect(refusalOf(count)).toBeDefined();
    clock.advance(1);
    expect(refusalOf(count)).toBeUndefined();
    tested++;
  }
  return tested;
}

it.each(BEHAVIORS)('%s admits a call that comes back after retryAfterMs', (behavior) => {
  let tested = 0;
  const property = fc.property(ruleOf(fc.constant(behavior)), traffic, (rule, calls) => {
    // A warm-up cannot know its next rate, and so names a time that is certain instead of the earliest.
    tested += replay([rule], calls, !behavior.startsWith('warm-up'));
  });
  fc.assert(property, SEEDED);
  expect(tested).toBeGreaterThan(100);
});

it('names a time at which all of the rules agree', () => {
  // Not warm-ups: one that agrees now may cool while another rule keeps the caller away.
  const steady = BEHAVIORS.filter((behavior) => !behavior.startsWith('warm-up'));
  const rules = fc.array(ruleOf(fc.constantFrom(...steady)), { minLength: 2, maxLength: 3 });
  fc.assert(
    fc.property(rules, traffic, (flow, calls) => void replay(flow, calls, false)),
    { ...SEEDED, numRuns: 300 },
  );
});

it.each(BEHAVIORS)('%s with count 0 refuses everything and names no time', (controlBehavior) => {
  const { refusal } = setup({ flow: [{ resource: 'r', count: 0, controlBehavior }] });
  expect(refusal('r')).toMatchObject({ kind: 'flow', retryAfterMs: undefined });
});

it('names no time while a window is full of calls that have yet to start', () => {
  const pacing = { resource: 'r', count: 1, controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 5000 } as const;
  const { sentinel, clock, refusal } = setup({ flow: [{ resource: 'r', count: 1, statIntervalMs: 100 }, pacing] });
  refusal('r');
  clock.advance(100);
  void sentinel.acquire('r');
  expect(refusal('r')).toMatchObject({ rule: { statIntervalMs: 100 }, retryAfterMs: undefined });
});

it('names the first millisecond after its duration for a stepped bucket', () => {
  const { clock, refusal } = setup({
    paramFlow: [{ resource: 'r', paramIdx: 0, count: 1, controlBehavior: 'stepped-bucket' }],
  });
  const call = () => refusal('r', { args: ['a'] });
  expect([call(), call()?.retryAfterMs]).toEqual([undefined, 1001]);
  clock.advance(1001);
  expect(call()).toBeUndefined();
});
