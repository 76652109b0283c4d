import fc from 'fast-check';
import { ParamFlowException } from 'nestjs-sentinel/core';
import { liveBytes } from '../../bench/support/memory.js';
import { SEEDED, setup } from '../support/engine.js';

function limited(fields = {}) {
  const ruleWith = (changes) => ({ resource: 'r', paramIdx: 0, count: 1, ...fields, ...changes });
  const world = setup({ paramFlow: [ruleWith({})] });
  return {
    ...world,
    /** One call a value: 1 if it passed, 0 if not. */
    each: (...values) => values.map((value) => world.passes('r', 1, { args: [value] })),
    /** How many of 20 calls pass. */
    room: (value) => world.passes('r', 20, { args: [value] }),
    change: (changes) => world.sentinel.rules.paramFlow.loadRules([ruleWith(changes)]),
  };
}

describe('keys', () => {
  it('limits each value apart, and says when to come back', () => {
    const { room, clock, refusal } = limited({ count: 2, durationInSec: 60 });
    expect([room('a'), room('b')]).toEqual([2, 2]);
    clock.advance(59_999);
    const error = refusal('r', { args: ['a'] });
    expect(error).toBeInstanceOf(ParamFlowException);
    expect(error).toMatchObject({ status: 429, observed: 2, retryAfterMs: 1, rule: { count: 2 } });
    clock.advance(1);
    expect(room('a')).toBe(2);
  });

  it('compares scalars as text, and counts the falsy and the awkward ones', () => {
    const { each, room } = limited();
    expect(each(7, '7', 7n, '07', true, 'true')).toEqual([1, 0, 0, 1, 1, 0]);
    expect([0, '', false, NaN, '__proto__', 'constructor'].map(room)).toEqual([1, 1, 1, 1, 1, 1]);
  });

  // https://github.com/alibaba/Sentinel/issues/1500
  it('reads a field of an argument', () => {
    const { each } = limited({ paramPath: 'user.id' });
    expect(each({ user: { id: 7 } }, { user: { id: 7 } }, { user: { id: 8 } })).toEqual([1, 0, 1]);
    expect(limited({ paramPath: 'items.1' }).each({ items: [1, 2] }, { items: [3, 2] }, { items: [1, 3] })).toEqual([
      1, 0, 1,
    ]);
  });

  it('tells long keys apart by their last character, and can except and reset one', () => {
    const [a, b, c] = ['\ud800', '\ud801', 'c'].map((end) => 'k'.repeat(10_000) + end);
    const { sentinel, room } = limited({ paramFlowItemList: [{ object: c, count: 3 }] });
    expect([a, b, c].map(room)).toEqual([1, 1, 3]);
    void sentinel.reset('r', a);
    expect([a, b, c].map(room)).toEqual([1, 0, 0]);
  });

  it('does not apply to a missing argument', () => {
    const { each, passes } = limited({ count: 0 });
    expect([...each(undefined, null, [], [null]), passes('r', 1)]).toEqual([1, 1, 1, 1, 1]);
  });

  it('gives calls with no scalar at the path one key between them, and logs it once', () => {
    const { each, logs } = limited({ paramPath: 'id' });
    expect(each({}, undefined, { id: null }, { id: [] }, { id: ['x'] }, { id: {} })).toEqual([1, 0, 0, 0, 0, 0]);
    expect(each({ id: 'undefined' }, { id: '(missing)'.padEnd(66) })).toEqual([1, 1]);
    expect(logs).toEqual([expect.stringContaining('share one limit')]);
  });

  it("lets them pass with onMissing 'skip'", () => {
    expect(limited({ paramPath: 'id', onMissing: 'skip' }).each({}, {}, { id: 1 }, { id: 1 })).toEqual([1, 1, 1, 0]);
  });

  it('charges each element of a list, as often as it occurs, times the batch', () => {
    const { passes, room } = limited({ count: 5 });
    expect(passes('r', 2, { args: [['a', 'b', 'a']], count: 2 })).toBe(1);
    expect([room('a'), room('b')]).toEqual([1, 3]);
  });

  it('skips a rule on the request outside a request', () => {
    expect(limited({ paramIdx: undefined, paramPath: 'ip', count: 0 }).room('a')).toBe(20);
  });

  it('applies only to the calls that its condition picks', () => {
    const { passes } = limited({ when: { paramIdx: 1, notIn: ['pro'] } });
    expect([['a', 'pro'], ['a', 'free'], ['b']].map((args) => passes('r', 3, { args }))).toEqual([3, 1, 1]);
  });
});

describe('limits', () => {
  it('makes exceptions by value, in Java types or none', () => {
    const paramFlowItemList = [
      { object: 'vip', count: 5 },
      { object: '007', classType: 'java.lang.Integer', count: 4 },
      { object: '2.50', classType: 'double', count: 3 },
      { object: 9, count: 0 },
    ];
    expect(['vip', 7, 2.5, '9', 'other'].map(limited({ paramFlowItemList }).room)).toEqual([5, 4, 3, 0, 1]);
  });

  it('allows a burst, refills evenly, and gives a banned value none of it', () => {
    const { room, clock } = limited({ count: 2, burstCount: 3, paramFlowItemList: [{ object: 'banned', count: 0 }] });
    expect([room('a'), room('banned')]).toEqual([5, 0]);
    clock.advance(500);
    expect(room('a')).toBe(1);
    clock.advance(60_000);
    expect(room('a')).toBe(5);
  });

  it('paces each key apart', async () => {
    const { sentinel, clock } = limited({ count: 10, controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 200 });
    const call = (key) => sentinel.run('r', (entry) => entry.waitedMs, { args: [key], blockHandler: () => 'refused' });
    const waits = Promise.all(['a', 'a', 'a', 'b', ['c', 'b']].map(call));
    clock.advance(1000);
    expect(await waits).toEqual([0, 100, 'refused', 0, 100]);
  });

  it("limits a key's calls at once, and frees a slot once", () => {
    const { sentinel, each } = limited({ grade: 'concurrency', paramFlowItemList: [{ object: 'vip', count: 2 }] });
    const first = sentinel.entry('r', { args: [['a', 'vip']], count: 9 });
    expect(each('a', 'b', 'vip')).toEqual([0, 1, 1]);
    first.exit();
    sentinel.entry('r', { args: ['a'] });
    first.exit();
    expect(each('a')).toEqual([0]);
  });

  it('holds that limit for calls that waited on another rule', async () => {
    const { sentinel, clock, each } = limited({ grade: 'concurrency' });
    sentinel.rules.flow.set('r', [{ count: 10, controlBehavior: 'leaky-bucket' }]);
    each('first');
    const calls = Promise.allSettled(['a', 'a', 'b'].map((key) => sentinel.acquire('r', { args: [key] })));
    clock.advance(500);
    expect((await calls).map(({ reason }) => reason?.kind)).toEqual([undefined, 'paramFlow', undefined]);
  });

  it('locks a key out for blockForSec, however often it tries', () => {
    const { each, clock, refusal } = limited({ blockForSec: 30 });
    expect(each('a', 'a', 'b')).toEqual([1, 0, 1]);
    clock.advance(29_000);
    expect(refusal('r', { args: ['a'] }).retryAfterMs).toBe(1000);
    clock.advance(1000);
    expect(each('a')).toEqual([1]);
  });

  it("corrects a key's cost", () => {
    const { sentinel, room } = limited({ count: 10 });
    sentinel.entry('r', { args: ['a'], count: 8 }).settle(3);
    expect(room('a')).toBe(7);
  });
});

describe('live changes', () => {
  it('keeps what a key has used when count changes, and as it becomes an exception and back', () => {
    const { room, change } = limited({ count: 2 });
    room('a');
    const changes = [{ count: 3 }, { paramFlowItemList: [{ object: 'a', count: 5 }] }, { count: 8 }, { count: 1 }];
    expect(changes.map((fields) => (change(fields), room('a')))).toEqual([1, 2, 3, 0]);
  });

  it('keeps the slots of running calls', () => {
    const { sentinel, each, change } = limited({ grade: 'concurrency' });
    const before = sentinel.entry('r', { args: ['a'] });
    change({ count: 2 });
    sentinel.entry('r', { args: ['a'] });
    expect(each('a')).toEqual([0]);
    before.exit();
    expect(each('a')).toEqual([1]);
  });

  it('makes room for more lock-outs when maxKeys is raised', () => {
    const { each, clock, change } = limited({ blockForSec: 30, maxKeys: 1 });
    change({ maxKeys: 10 });
    each('a', 'a', 'b', 'b');
    clock.advance(2000);
    expect(each('a', 'b')).toEqual([0, 0]);
  });
});

describe('at maxKeys', () => {
  it('forgets the oldest of equal keys, says so once, and still limits a hot key and an exception', () => {
    const { each, logs } = limited({ maxKeys: 100, paramFlowItemList: [{ object: 'vip', count: 1 }] });
    each('hot', 'vip');
    for (let key = 0; key < 5000; key++) expect(key % 50 === 0 ? each(key, 'hot') : [...each(key), 0]).toEqual([1, 0]);
    expect(each('vip', 4920, 4890)).toEqual([0, 0, 1]);
    expect(logs).toEqual([expect.stringContaining('more than 100 keys')]);
  });

  // https://github.com/nestjs/throttler/issues/2665
  it('keeps a flat heap through a million values, and still limits a hot key', async () => {
    const { sentinel, each } = limited();
    let next = 0;
    let hotPasses = 0;
    const bytesAfter = (values) => {
      for (; next < values; next++) {
        if (next % 10_000 === 0) hotPasses += each('hot')[0];
        sentinel.entry('r', { args: [next] }).exit();
      }
      return liveBytes();
    };
    const [empty, full, last] = [await bytesAfter(0), await bytesAfter(200_000), await bytesAfter(1_000_000)];
    expect(last - full).toBeLessThan((full - empty) / 2);
    // A full table of 100,000 keys drops a sixteenth of them at once.
    expect([hotPasses, ...each(907_000, 900_000)]).toEqual([1, 0, 1]);
  }, 60_000);

  it('evicts nobody for a refused call, and says nothing of expired keys', () => {
    const { each, passes, clock, logs } = limited({ maxKeys: 1 });
    each('a');
    expect([passes('r', 1, { args: ['b'], count: 2 }), ...each('a')]).toEqual([0, 0]);
    clock.advance(1000);
    expect([each('b'), logs]).toEqual([[1], []]);
  });
});

describe('loading', () => {
  it("takes a rule nested as Sentinel's dashboard saves it", () => {
    const rule = { resource: 'r', paramIdx: 0, count: 2, grade: 1, controlBehavior: 0, limitApp: 'default' };
    const { passes } = setup({ paramFlow: [{ app: 'shop', id: 1, gmtCreate: 1, ip: '192.0.2.10', port: 8719, rule }] });
    expect(passes('r', 3, { args: ['a'] })).toBe(2);
  });

  it.each([
    [{ paramIdx: undefined }, /paramIdx.*where the key is/],
    [{ paramIdx: undefined, paramPath: 'customer.id' }, /add paramIdx/],
    [{ paramPath: 'items[0]' }, /items\.0\.id/],
    [{ durationInSec: 0 }, /durationInSec is 0/],
    [{ durationInSec: NaN }, /durationInSec is NaN/],
    [{ intervalSec: 60 }, /Use durationInSec/],
    [{ grade: 'concurrency', blockForSec: 5 }, /only a rate/],
    [{ paramFlowItemList: [{ object: 'x', classType: 'int', count: 1 }] }, /no int/],
    [{ when: { paramIdx: 0 } }, /in and notIn/],
  ])('refuses %j', (fields, message) => {
    expect(() => limited(fields)).toThrow(message);
  });
});

it('decides as a plain list of hits would, across lists, batches and changes of count', () => {
  const step = fc.record({
    gapMs: fc.oneof(fc.nat(400), fc.constantFrom(0, 1000, 11_000)),
    keys: fc.array(fc.constantFrom('a', 'b', 7, '7'), { maxLength: 3 }),
    cost: fc.integer({ min: 1, max: 2 }),
    count: fc.integer({ min: 0, max: 6 }),
  });
  const property = fc.property(fc.array(step, { minLength: 30, maxLength: 60 }), (steps) => {
    const { clock, passes, change } = limited();
    let hits = [];
    for (const { gapMs, keys, cost, count } of steps) {
      clock.advance(gapMs);
      change({ count });
      const fresh = keys.flatMap((key) => Array(cost).fill({ key: String(key), at: clock.now() }));
      const all = [...hits.filter(({ at }) => at > clock.now() - 1000), ...fresh];
      const fits = fresh.every(({ key }) => all.filter((hit) => hit.key === key).length <= count);
      expect(passes('r', 1, { args: [keys], count: cost })).toBe(Number(fits));
      if (fits) hits = all;
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 40 });
});

it('refuses a list long enough to push the other keys out', () => {
  const { each, sentinel } = limited();
  const keys = Array.from({ length: 10_001 }, (_, index) => index);
  expect(() => sentinel.entry('r', { args: [keys] })).toThrow('at most 10000 a call');
  expect(each(keys.slice(1), 1)).toEqual([1, 0]);
});
