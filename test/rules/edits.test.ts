import { describe, expect, it } from '@jest/globals';
import { setup } from '../support/engine.js';

const monthly = { resource: 'r', paramIdx: 0, count: 10, durationInSec: 2_592_000 };
const forPlans = (plans: string[], fields = {}) => ({ ...monthly, when: { paramIdx: 1, in: plans }, ...fields });
const tenantOn = (plan: string) => ({ args: ['acme', plan] });

describe('a spent quota stays spent', () => {
  it.each([
    ['a plan is added', [forPlans(['free', 'trial', 'edu'])]],
    ['the plans are reordered', [forPlans(['trial', 'free'])]],
    ['the condition is removed', [monthly]],
    ['the rule is split', [forPlans(['free']), forPlans(['trial'])]],
    ['the interval changes', [forPlans(['free', 'trial'], { durationInSec: 86_400 })]],
    ['the algorithm changes', [forPlans(['free', 'trial'], { controlBehavior: 'token-bucket' })]],
    ['the key becomes an exception', [forPlans(['trial'], { paramFlowItemList: [{ object: 'acme', count: 9 }] })]],
  ])('when %s', (_edit, paramFlow) => {
    const { sentinel, passes } = setup({ paramFlow: [forPlans(['free', 'trial'])] });
    passes('r', 10, tenantOn('trial'));

    sentinel.rules.load({ paramFlow });

    expect(passes('r', 10, tenantOn('trial'))).toBe(0);
  });

  it('when its plan moves to a rule with a higher limit', () => {
    const { sentinel, passes } = setup({ paramFlow: [forPlans(['free', 'trial']), forPlans(['pro'], { count: 15 })] });
    passes('r', 10, tenantOn('trial'));

    sentinel.rules.load({ paramFlow: [forPlans(['free']), forPlans(['pro', 'trial'], { count: 15 })] });

    expect(passes('r', 15, tenantOn('trial'))).toBe(5);
  });

  it('when a token bucket is lowered, and raised again', () => {
    const bucketOf = (count: number) => [{ count, controlBehavior: 'token-bucket' as const, statIntervalMs: 60_000 }];
    const { sentinel, passes } = setup();
    sentinel.rules.flow.set('r', bucketOf(100));
    passes('r', 100);

    sentinel.rules.flow.set('r', bucketOf(50));
    const whenLowered = passes('r', 100);
    sentinel.rules.flow.set('r', bucketOf(100));

    expect({ whenLowered, whenRaised: passes('r', 100) }).toEqual({ whenLowered: 0, whenRaised: 0 });
  });

  it('under a flood of new keys', () => {
    const { passes } = setup({ paramFlow: [{ ...monthly, maxKeys: 100 }] });
    passes('r', 10, { args: ['acme'] });

    for (let key = 0; key < 5000; key++) passes('r', 1, { args: [key] });

    expect(passes('r', 1, { args: ['acme'] })).toBe(0);
  });
});

it('keeps a lock-out when the condition changes', () => {
  const locking = { durationInSec: 1, blockForSec: 60 };
  const { sentinel, clock, passes } = setup({ paramFlow: [forPlans(['free'], locking)] });
  passes('r', 11, tenantOn('free'));
  clock.advance(5000);

  sentinel.rules.load({ paramFlow: [forPlans(['edu', 'free'], locking)] });

  expect(passes('r', 1, tenantOn('free'))).toBe(0);
});

describe('an open breaker', () => {
  const breaker = { resource: 'r', grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 10 } as const;

  function opened() {
    const context = setup({ degrade: [breaker] });
    context.sentinel.entry('r').exit(new Error('down'));
    return context;
  }

  it('stays open through an edit, for the new time', () => {
    const { sentinel, refusal } = opened();

    sentinel.rules.degrade.loadRules([{ ...breaker, grade: 'error-ratio', count: 0.5, timeWindow: 30 }]);

    expect(refusal('r')).toMatchObject({ kind: 'degrade', retryAfterMs: 30_000 });
  });

  it('announces that it is closed when its rule is removed', () => {
    const { sentinel, events } = opened();

    sentinel.rules.degrade.loadRules([]);

    expect(events).toContainEqual(expect.objectContaining({ type: 'breaker', from: 'open', to: 'closed' }));
  });
});
