import { RE2JS } from 're2js';
import { jest } from '@jest/globals';
import fc from 'fast-check';
import { SEEDED, setup } from '../support/engine.js';

const flow = (...rules) => setup({ flow: rules.map((rule) => ({ resource: 'r', ...rule })) });

describe('limitApp', () => {
  it('gives a partner more than the others, whose limit can be raised live', () => {
    const partner = { limitApp: 'partner', count: 100 };
    const { sentinel, passes } = flow({ limitApp: 'other', count: 2 }, partner);
    const round = () => ['a', 'b', 'partner', undefined].map((origin) => passes('r', 10, { origin }));
    expect(round()).toEqual([2, 2, 10, 10]);
    sentinel.rules.flow.set('r', [{ limitApp: 'other', count: 5 }, partner]);
    expect(round()).toEqual([3, 3, 10, 10]);
  });

  it("counts every origin against 'default', named or not", () => {
    const { passes } = flow({ count: 3 }, { limitApp: 'partner', count: 100 });
    expect([passes('r', 2, { origin: 'a' }), passes('r', 5, { origin: 'partner' })]).toEqual([2, 1]);
  });

  it("does not let an origin that calls itself 'other' or 'default' escape", () => {
    const { passes } = flow({ limitApp: 'other', count: 1 }, { count: 100 });
    expect(['other', 'default'].map((origin) => passes('r', 5, { origin }))).toEqual([1, 1]);
  });

  it("limits each origin's calls at once", () => {
    const { sentinel, passes } = flow({ limitApp: 'other', grade: 'concurrency', count: 1 });
    const running = sentinel.entry('r', { origin: 'a' });
    expect([passes('r', 1, { origin: 'a' }), passes('r', 1, { origin: 'b' })]).toEqual([0, 1]);
    running.exit();
    expect(passes('r', 1, { origin: 'a' })).toBe(1);
  });

  it('knows of the calls made just before the rule loaded, until that origin is reset', () => {
    const { sentinel, passes } = flow();
    passes('r', 2, { origin: 'a' });
    sentinel.rules.flow.set('r', [{ limitApp: 'other', count: 3 }]);
    const round = () => ['a', 'b'].map((origin) => passes('r', 5, { origin }));
    expect(round()).toEqual([1, 3]);
    void sentinel.reset('r', 'a');
    expect(round()).toEqual([3, 0]);
  });
});

describe('relate', () => {
  it("yields to another resource's traffic, and does not count its own", () => {
    const { passes, clock } = flow({ strategy: 'relate', refResource: 'writes', count: 2 });
    expect([passes('r', 9), passes('writes', 1), passes('r', 9), passes('writes', 9), passes('r', 9)]).toEqual([
      9, 1, 9, 9, 0,
    ]);
    clock.advance(1000);
    expect(passes('r', 9)).toBe(9);
  });

  it("yields to another resource's running calls", () => {
    const { sentinel, passes } = flow({ strategy: 'relate', refResource: 'writes', grade: 'concurrency', count: 1 });
    const write = sentinel.entry('writes');
    expect(passes('r', 1)).toBe(0);
    write.exit();
    expect(passes('r', 1)).toBe(1);
  });
});

describe('chain', () => {
  it('counts and limits only the calls through its entrance', () => {
    const { passes } = flow({ strategy: 'chain', refResource: 'batch', count: 2 });
    expect(['web', undefined, 'batch', 'web'].map((entrance) => passes('r', 5, { entrance }))).toEqual([5, 5, 2, 5]);
  });

  it("with limitApp, limits that origin by everybody's calls through the entrance", () => {
    const { passes } = flow({ strategy: 'chain', refResource: 'batch', limitApp: 'a', count: 3 });
    expect(
      [
        ['b', 2],
        ['a', 5],
        ['b', 5],
      ].map(([origin, calls]) => passes('r', calls, { origin, entrance: 'batch' })),
    ).toEqual([2, 1, 5]);
  });

  it.each(['chain', 'relate'])('refuses %s with no refResource', (strategy) => {
    expect(() => flow({ strategy, count: 1 })).toThrow(/refResource/);
  });
});

describe('regex', () => {
  const pattern = { resource: 'api\\.(a|b)|c', regex: true, count: 2 };

  it('matches whole names, counts each apart, and applies beside an exact rule', () => {
    const { passes } = flow(pattern, { resource: 'api.b', count: 1 });
    expect(['api.a', 'api.b', 'c', 'api.ab', 'xc'].map((name) => passes(name, 5))).toEqual([2, 1, 2, 5, 5]);
  });

  it('reaches names that were called before, and lets go of them', () => {
    const { sentinel, passes } = flow();
    passes('c', 1);
    sentinel.rules.flow.loadRules([pattern]);
    expect(passes('c', 5)).toBe(1);
    sentinel.rules.flow.loadRules([]);
    expect(passes('c', 5)).toBe(5);
  });

  it('is matched once a name, not once a call', () => {
    const { passes } = flow(pattern);
    const test = jest.spyOn(RE2JS.prototype, 'testExact');
    for (const name of ['api.a', 'unmatched']) passes(name, 50);
    const { calls } = test.mock;
    test.mockRestore();
    expect(calls).toEqual([['api.a'], ['unmatched']]);
  });

  it.each(['(', 'a)|(b', 'a++'])('refuses the pattern %s', (resource) => {
    expect(() => flow({ ...pattern, resource })).toThrow(/valid pattern/);
  });
});

describe('batches', () => {
  it('admits a batch whole or not at all, and promises no retry to one that can never fit', () => {
    const { passes, refusal } = flow({ count: 10 });
    expect([4, 7, 2].map((count) => passes('r', 2, { count }))).toEqual([2, 0, 1]);
    expect([10, 11].map((count) => refusal('r', { count }).retryAfterMs)).toEqual([1000, undefined]);
  });

  it('holds every origin, entrance and the total to its own limit at once', () => {
    const step = fc.record({
      gapMs: fc.nat(250),
      origin: fc.constantFrom('', 'a', 'b', 'vip'),
      entrance: fc.constantFrom('web', 'batch'),
      count: fc.integer({ min: 1, max: 3 }),
    });
    const property = fc.property(fc.array(step, { minLength: 40, maxLength: 80 }), (steps) => {
      const chain = { strategy: 'chain', refResource: 'batch', count: 6 };
      const { clock, passes } = flow(
        { count: 10 },
        { limitApp: 'vip', count: 5 },
        { limitApp: 'other', count: 3 },
        chain,
      );
      let admitted = [];
      for (const { gapMs, ...call } of steps) {
        clock.advance(gapMs);
        const all = [...admitted.filter(({ at }) => at > clock.now() - 1000), { ...call, at: clock.now() }];
        const sum = (picks) => all.filter(picks).reduce((total, { count }) => total + count, 0);
        const fits =
          sum(() => true) <= 10 &&
          sum(({ entrance }) => entrance === 'batch') <= 6 &&
          Object.entries({ a: 3, b: 3, vip: 5 }).every(
            ([name, limit]) => sum(({ origin }) => origin === name) <= limit,
          );
        expect(passes('r', 1, call)).toBe(Number(fits));
        if (fits) admitted = all;
      }
    });
    fc.assert(property, SEEDED);
  });
});

it('frees the slot of the default entrance, also of a call that began before any other was named', () => {
  const chain = { strategy: 'chain', refResource: 'sentinel_default_context' };
  const { sentinel, passes } = flow({ ...chain, grade: 'concurrency', count: 1 });
  const early = sentinel.entry('r');
  expect([passes('r', 1, { entrance: 'door' }), passes('r', 1)]).toEqual([1, 0]);
  early.exit();
  expect(passes('r', 3)).toBe(3);
});
