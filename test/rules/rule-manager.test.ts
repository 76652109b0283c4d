import { describe, expect, it } from '@jest/globals';
import { RuleValidationError } from 'nestjs-sentinel/core';
import { engineOf } from '../../lib/core/engine.js';
import { setup } from '../support/engine.js';

const breaker = { resource: 'r', grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 5 } as const;

it('replaces the kinds that a load names, all or nothing', () => {
  const {
    sentinel: { rules },
    events,
  } = setup({ flow: [{ resource: 'r', count: 1 }], degrade: [breaker] });
  expect(() => rules.load({ degrade: [], flow: [{ resource: 'r', count: -1 }] })).toThrow(RuleValidationError);
  expect(rules.effective().map(({ kind }) => kind)).toEqual(['flow', 'degrade']);
  rules.load({ flow: [] });
  expect(rules.effective()).toMatchObject([{ kind: 'degrade', owner: 'app', rule: breaker }]);
  expect(events).toEqual([{ type: 'rules', owner: 'app', kinds: ['flow'] }]);
});

it("sets one resource's rules, and can load what getRules gives", () => {
  const { flow } = setup({
    flow: [
      { resource: 'a', count: 1, burstCount: 2 },
      { resource: 'b', count: 1 },
    ],
  }).sentinel.rules;
  flow.set('b', [{ count: 7, controlBehavior: 2 }]);
  const rules = flow.getRules();
  expect(rules).toMatchObject([
    { controlBehavior: 'token-bucket' },
    { resource: 'b', count: 7, maxQueueingTimeMs: 500 },
  ]);
  flow.loadRules(rules);
  expect(flow.getRules()).toEqual(rules);
});

describe('a live change', () => {
  it.each([1000, 60_000])('keeps what a window of %d ms has counted', (statIntervalMs) => {
    const { sentinel, passes } = setup();
    const passesWith = (count: number) => (sentinel.rules.flow.set('r', [{ count, statIntervalMs }]), passes('r', 10));
    expect([3, 5, 0, 6].map(passesWith)).toEqual([3, 2, 0, 1]);
  });

  it("counts the last second's calls against a new rule", () => {
    const { sentinel, passes } = setup();
    passes('r', 3, { origin: 'a' });
    sentinel.rules.flow.set('r', [{ count: 7 }, { count: 4, limitApp: 'other' }]);
    expect(['a', 'b'].map((origin) => passes('r', 10, { origin }))).toEqual([1, 3]);
  });

  it('leaves an unchanged breaker open, whatever its id, and a changed one too', () => {
    const { sentinel } = setup({ degrade: [breaker] });
    sentinel.entry('r').exit(new Error('down'));
    sentinel.rules.load({
      degrade: [
        { ...breaker, resource: 'new' },
        { ...breaker, grade: 2, id: 9 },
      ],
      flow: [],
    });
    expect(sentinel.stats('r').breaker).toBe('open');
    sentinel.rules.degrade.set('r', [{ ...breaker, timeWindow: 6 }]);
    expect(sentinel.stats('r').breaker).toBe('open');
  });

  it('leaves an unchanged warm-up warm, and starts a changed one cold', () => {
    const warmUp = { resource: 'r', count: 30, controlBehavior: 'warm-up', warmUpPeriodSec: 1 } as const;
    const { sentinel, clock, passes } = setup({ flow: [warmUp] });
    const nextSecond = () => (clock.advance(1000), passes('r', 50));
    for (let second = 0; second < 5; second++) nextSecond();
    sentinel.rules.flow.loadRules([{ resource: 'r', count: 1000 }, warmUp]);
    expect(nextSecond()).toBe(30);
    sentinel.rules.flow.loadRules([{ ...warmUp, warmUpPeriodSec: 100 }]);
    expect(nextSecond()).toBe(10);
  });
});

describe('owners', () => {
  function decorated() {
    const context = setup();
    engineOf(context.sentinel).registry.declare('Shop.buy', 'r', { flow: { count: 2 } });
    return { ...context, owners: () => context.sentinel.rules.effective().map(({ owner }) => owner) };
  }

  it("lets the app replace a decorator's rule that counts the same thing, until it takes its own away", () => {
    const { sentinel, passes, owners } = decorated();
    sentinel.rules.flow.set('r', [{ count: 5 }]);
    expect([owners(), passes('r', 4)]).toEqual([['app'], 4]);
    sentinel.rules.flow.loadRules([]);
    expect([owners(), passes('r', 4), sentinel.rules.flow.getRules()]).toEqual([['decorator'], 0, []]);
  });

  it.each([{ statIntervalMs: 60_000 }, { limitApp: 'shop' }, { dryRun: true }])(
    'applies both if the later has %j',
    (fields) => {
      const { sentinel, passes, owners } = decorated();
      sentinel.rules.flow.set('r', [{ count: 5, ...fields }]);
      expect([owners(), passes('r', 9)]).toEqual([['decorator', 'app'], 2]);
    },
  );
});

describe('dryRun', () => {
  it('reports what a rule would refuse, and delays nothing', async () => {
    const { sentinel, events } = setup({ flow: [{ resource: 'r', count: 2, controlBehavior: 2, dryRun: true }] });
    expect(await Promise.all([1, 2, 3].map(() => sentinel.run('r', (entry) => entry.waitedMs)))).toEqual([0, 0, 0]);
    expect(events).toMatchObject([{ type: 'blocked', dryRun: true }]);
    expect(sentinel.stats('r')).toMatchObject({ blocked: 0, wouldBlock: 1 });
  });

  it("does not take an origin out of the rule for 'other'", () => {
    const { passes } = setup({
      flow: [
        { resource: 'r', count: 1, limitApp: 'other' },
        { resource: 'r', count: 9, limitApp: 'shop', dryRun: true },
      ],
    });
    expect(passes('r', 5, { origin: 'shop' })).toBe(1);
  });

  it('lets a breaker open in the events only', () => {
    const { sentinel, events, passes } = setup({ degrade: [{ ...breaker, dryRun: true }] });
    sentinel.entry('r').exit(new Error('down'));
    expect([passes('r', 1), sentinel.stats('r').breaker]).toEqual([1, 'closed']);
    expect(events).toMatchObject([
      { type: 'breaker', to: 'open', dryRun: true },
      { type: 'blocked', dryRun: true },
    ]);
  });
});

it('logs a rule for an unknown resource once, with the nearest name', async () => {
  const rules = { flow: [{ resource: 'orders.craete', count: 1 }] };
  const { sentinel, passes, logs } = setup(rules);
  passes('orders.create', 1);
  await sentinel.start();
  sentinel.rules.load(rules);
  expect(logs).toEqual([expect.stringMatching(/"orders.craete".*Did you mean "orders.create"\?/)]);
});

it('refuses a list that is undefined, which would otherwise change nothing', () => {
  const { rules } = setup().sentinel;
  expect(() => rules.flow.loadRules(undefined)).toThrow(RuleValidationError);
  expect(() => rules.flow.set('r', undefined)).toThrow(RuleValidationError);
});
