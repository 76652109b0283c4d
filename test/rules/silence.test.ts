// No rule may do nothing in silence, and nothing important may happen unseen.
import { describe, expect, it } from '@jest/globals';
import { setup } from '../support/engine.js';

const breaker = { resource: 'r', grade: 'error-ratio', count: 0.5, timeWindow: 10 } as const;

function failFrom(sentinel, origin?: string, times = 5) {
  for (let call = 0; call < times; call++) sentinel.entry('r', { origin }).exit(new TypeError('x is not a function'));
}

describe('limitApp', () => {
  it('limits a paramFlow rule to that origin, and "other" to the rest', () => {
    const rule = { resource: 'r', paramIdx: 0 };
    const { passes } = setup({
      paramFlow: [
        { ...rule, limitApp: 'shop', count: 1 },
        { ...rule, limitApp: 'other', count: 2 },
      ],
    });

    const from = (origin?: string) => passes('r', 5, { origin, args: ['k'] });

    expect({ shop: from('shop'), crm: from('crm'), nobody: from() }).toEqual({ shop: 1, crm: 2, nobody: 5 });
  });

  it("makes a breaker count and refuse only that origin's calls", () => {
    const { sentinel, refusal } = setup({ degrade: [{ ...breaker, limitApp: 'shop' }] });

    failFrom(sentinel, 'crm', 20);
    failFrom(sentinel, 'shop');

    expect(refusal('r', { origin: 'shop' })?.kind).toBe('degrade');
    expect(refusal('r', { origin: 'crm' })).toBeUndefined();
  });

  it('on a system rule is reported', () => {
    expect(setup({ system: [{ qps: 1, limitApp: 'shop' }] }).logs).toEqual([expect.stringContaining('every origin')]);
  });
});

it('says once that a call has no argument at paramIdx', () => {
  const { passes, logs } = setup({ paramFlow: [{ resource: 'r', paramIdx: 2, count: 1 }] });

  passes('r', 3, { args: ['a'] });

  expect(logs).toEqual([expect.stringContaining('has no argument 2')]);
});

describe('a breaker', () => {
  it('opens for a dependency that is called every two seconds and always fails', () => {
    const { sentinel, clock } = setup({ degrade: [breaker] });

    for (let call = 0; call < 5; call++) {
      clock.advance(2000);
      failFrom(sentinel, undefined, 1);
    }

    expect(sentinel.stats('r').breaker).toBe('open');
  });

  it.each([
    ['x.x.x', 'open'],
    ['xx.....xxx', 'closed'],
    ['xx.....xxxx', 'open'],
  ])('that counts the last 6 calls is, after %s an hour apart, %s', (calls, state) => {
    const { sentinel, clock } = setup({ degrade: [{ ...breaker, lastCalls: 6 }] });

    for (const call of calls) {
      clock.advance(3_600_000);
      sentinel.entry('r').exit(call === 'x' ? new Error('down') : undefined);
    }

    expect(sentinel.stats('r').breaker).toBe(state);
  });

  it('is refused if its last calls are too few to open it', () => {
    expect(() => setup({ degrade: [{ ...breaker, lastCalls: 3 }] })).toThrow('the breaker needs 5 calls to open');
  });

  it('logs each change, with the error behind it', () => {
    const { sentinel, clock, logs, passes } = setup({ degrade: [breaker] });

    failFrom(sentinel);
    clock.advance(10_000);
    passes('r', 1);

    expect(logs).toEqual([
      'The breaker of "r" is open: 5 of 5 calls failed. The last error was "TypeError: x is not a function".',
      'The breaker of "r" is half-open: one call goes through as a trial.',
      'The breaker of "r" is closed: its trial call succeeded.',
    ]);
  });
});
