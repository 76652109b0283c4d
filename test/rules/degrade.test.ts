import { describe, expect, it } from '@jest/globals';
import fc from 'fast-check';
import type { DegradeRule, Entry } from 'nestjs-sentinel/core';
import { SEEDED, setup } from '../support/engine.js';

const DOWN = new Error('down');
const ratio = { grade: 'error-ratio', count: 0.5, timeWindow: 10 } as const;

function guardedBy(...rules: Omit<DegradeRule, 'resource'>[]) {
  const context = setup({ degrade: rules.map((rule) => ({ resource: 'r', ...rule })) });
  const { sentinel, clock } = context;
  const state = () => sentinel.stats('r').breaker;
  /** Plays calls: x fails, s takes 101 ms, and a dot succeeds at once. */
  const play = (calls: string) => {
    for (const call of calls) {
      const entry = sentinel.entry('r');
      if (call === 's') clock.advance(101);
      entry.exit(call === 'x' ? DOWN : undefined);
    }
    return state();
  };
  return { ...context, state, play };
}

function readyToProbe() {
  const context = guardedBy(ratio);
  context.play('xxxxx');
  context.clock.advance(10_000);
  return context;
}

describe('opening', () => {
  it.each([
    // https://github.com/nodeshift/opossum/issues/217
    [ratio, 'x', 'closed'],
    [ratio, 'xxxx', 'closed'],
    [ratio, 'xxxx.', 'open'],
    [ratio, '...xxx', 'closed'],
    [ratio, '...xxxx', 'open'],
    [{ ...ratio, count: 1 }, '.xxxxx', 'closed'],
    [{ ...ratio, count: 1 }, 'xxxxx', 'open'],
    [{ ...ratio, grade: 2, count: 3 }, '..xxx', 'closed'],
    [{ ...ratio, grade: 2, count: 3 }, '..xxxx', 'open'],
    [{ timeWindow: 1, count: 100 }, 'sssss', 'open'],
    [{ timeWindow: 1, count: 101 }, 'sssss', 'closed'],
    [{ timeWindow: 1, count: 100 }, 'xxxxx', 'closed'],
    [{ timeWindow: 1, count: 100, slowRatioThreshold: 0.5 }, '..sss', 'open'],
  ])('%j after %s is %s', (rule, calls, state) => expect(guardedBy(rule).play(calls)).toBe(state));

  it.each([
    [{}, 200, 'open'],
    [{}, 1000, 'open'],
    [{}, 600_000, 'closed'],
    [{ sampleCount: 1 }, 200, 'closed'],
  ])('with %j, failures %d ms apart across the edge of a second leave it %s', (fields, gapMs, state) => {
    const { clock, play } = guardedBy({ ...ratio, ...fields });
    clock.advance(900);
    play('xxx');
    clock.advance(gapMs);
    expect(play('xx')).toBe(state);
  });

  // https://github.com/alibaba/Sentinel/issues/3469
  it('names the rule that opened, its reading, and the time left', () => {
    const { clock, play, refusal } = guardedBy({ count: 100, timeWindow: 10 }, ratio);
    play('.xxxx');
    clock.advance(9999);
    expect(refusal('r')).toMatchObject({ kind: 'degrade', status: 503, rule: ratio, observed: 0.8, retryAfterMs: 1 });
  });
});

describe('the probe', () => {
  it('goes alone, opens the breaker again if it fails, and closes it with a clean slate if it succeeds', () => {
    const { sentinel, clock, events, passes, play } = readyToProbe();
    const probe = sentinel.entry('r');
    expect(passes('r', 1)).toBe(0);
    probe.exit(DOWN);
    clock.advance(10_000);
    expect(play('.xxxx')).toBe('closed');
    const changes = events.flatMap((event) => (event.type === 'breaker' ? event.to : []));
    expect(changes).toEqual(['open', 'half-open', 'open', 'half-open', 'closed']);
  });

  it('is the only call that decides, and older calls count no more', () => {
    const { sentinel, clock, play, state } = guardedBy(ratio);
    const [first, ...stragglers] = Array.from({ length: 6 }, () => sentinel.entry('r'));
    play('xxxxx');
    clock.advance(10_000);
    const probe = sentinel.entry('r');
    first.exit();
    expect(state()).toBe('half-open');
    probe.exit();
    for (const entry of stragglers) entry.exit(DOWN);
    expect(state()).toBe('closed');
  });

  it('counts as bad once it has run for timeWindow', () => {
    const { sentinel, clock, play, state } = readyToProbe();
    sentinel.entry('r');
    clock.advance(10_000);
    expect(state()).toBe('open');
    clock.advance(10_000);
    expect(play('.')).toBe('closed');
  });

  it.each([15_000, 25_000, 95_000])('closes the breaker when healthy calls take %d ms, past timeWindow', (workMs) => {
    const { sentinel, clock, state } = readyToProbe();
    for (let ms = 0; ms < workMs; ms += 1000, clock.advance(1000)) {
      expect(state()).not.toBe('closed');
      try {
        const entry = sentinel.entry('r');
        clock.setTimer(workMs, () => entry.exit());
      } catch (error) {
        expect(error).toMatchObject({ kind: 'degrade' });
      }
    }
    expect(state()).toBe('closed');
  });

  it.each([
    ['a later probe has failed', ({ sentinel }) => sentinel.entry('r').exit(DOWN)],
    ['an operator has opened the breaker', ({ sentinel }) => sentinel.rules.degrade.force('r', 'open')],
    ['the breaker has closed and opened again', ({ play }) => play('.xxxxx')],
  ])('closes nothing by a late success once %s', (_, meanwhile) => {
    const context = readyToProbe();
    const late = context.sentinel.entry('r');
    context.clock.advance(20_000);
    meanwhile(context);
    late.exit();
    expect(context.state()).toBe('open');
  });

  it('does not count against the next probe by a late failure', () => {
    const { sentinel, clock, state } = readyToProbe();
    const late = sentinel.entry('r');
    clock.advance(20_000);
    sentinel.entry('r');
    late.exit(DOWN);
    expect(state()).toBe('half-open');
  });

  it('hands on its turn if a resource that it calls refuses', () => {
    const { sentinel, refusal, play, state } = readyToProbe();
    sentinel.rules.flow.set('inner', [{ count: 0 }]);
    sentinel.entry('r').exit(refusal('inner'));
    expect([state(), play('.')]).toEqual(['open', 'closed']);
  });

  it('hands on its turn if it is cancelled', () => {
    const { sentinel, play } = readyToProbe();
    const controller = new AbortController();
    sentinel.entry('r', { signal: controller.signal });
    controller.abort();
    expect(play('.')).toBe('closed');
  });

  // https://github.com/alibaba/Sentinel/issues/1638
  it('is not spent on a call that another breaker refuses', () => {
    const { clock, play, passes, state } = guardedBy(ratio, { ...ratio, timeWindow: 20 });
    play('xxxxx');
    clock.advance(11_000);
    expect([passes('r', 1), state()]).toEqual([0, 'open']);
    clock.advance(10_000);
    expect(play('.')).toBe('closed');
  });
});

it('counts a cancelled call as slow only if it was slow already', () => {
  const stateAfter = (ms: number) => {
    const { sentinel, clock, state } = guardedBy({ count: 100, timeWindow: 1, minRequestAmount: 1 });
    const controller = new AbortController();
    sentinel.entry('r', { signal: controller.signal });
    clock.advance(ms);
    controller.abort();
    return state();
  };
  expect([100, 101].map(stateAfter)).toEqual(['closed', 'open']);
});

it('counts a timeout as slow, though it came before the slow limit', () => {
  const { sentinel, clock, state } = guardedBy({ count: 100, timeWindow: 1, minRequestAmount: 1 });
  sentinel.rules.timeout.set('r', [{ timeoutMs: 50 }]);
  sentinel.entry('r');
  clock.advance(50);
  expect(state()).toBe('open');
});

it('does not count the last call that started before a reset', () => {
  const { sentinel, state } = guardedBy({ ...ratio, minRequestAmount: 1 });
  const entry = sentinel.entry('r');
  void sentinel.reset();
  entry.exit(DOWN);
  expect(state()).toBe('closed');
});

it("keeps a pattern's open and forced breakers when idle names make room for new ones", () => {
  const { sentinel, clock, passes } = setup({ degrade: [{ ...ratio, resource: 'db.*', regex: true }] });
  const fail = (name: string) => Array.from({ length: 5 }, () => sentinel.entry(name).exit(DOWN));
  fail('db.open');
  sentinel.rules.degrade.force('db.forced', 'closed');
  clock.advance(5000);
  // Twice each, or the search for an idle name would never come round to the first again.
  for (let index = 0; index < 15_000; index++) passes(`made-up-${index}`, 2);
  fail('db.forced');
  expect([passes('db.open', 1), passes('db.forced', 1)]).toEqual([0, 1]);
});

it('closes on one healthy call after any history', () => {
  const action = fc.constantFrom(
    'enter',
    'enter',
    'enter',
    'fail',
    'fail',
    'succeed',
    'cancel',
    'advance',
    'mode',
    'force',
  );
  const property = fc.property(fc.array(fc.tuple(action, fc.nat(1500)), { minLength: 60 }), (script) => {
    const eager = { timeWindow: 1, minRequestAmount: 1 };
    const { sentinel, clock, play } = guardedBy({ ...ratio, ...eager }, { ...eager, count: 300, timeWindow: 2 });
    const running: { entry: Entry; controller: AbortController }[] = [];
    for (const [step, n] of script) {
      const controller = new AbortController();
      if (step === 'enter') {
        try {
          running.push({ entry: sentinel.entry('r', { signal: controller.signal }), controller });
        } catch (error) {
          expect(error).toMatchObject({ kind: 'degrade' });
        }
      } else if (step === 'advance') clock.advance(n);
      else if (step === 'mode') sentinel.mode = (['enforce', 'dry-run', 'off'] as const)[n % 3];
      else if (step === 'cancel') running.pop()?.controller.abort();
      else if (step !== 'force') running.pop()?.entry.exit(step === 'fail' ? DOWN : undefined);
      else if (n % 4 === 0) {
        sentinel.rules.degrade.force('r', 'open');
        sentinel.rules.degrade.release('r');
      }
    }
    sentinel.mode = 'enforce';
    clock.advance(4000);
    expect(play('.')).toBe('closed');
  });
  fc.assert(property, SEEDED);
});

describe('an operator', () => {
  it('holds a breaker open or closed until release', () => {
    const { sentinel, clock, play, refusal } = guardedBy(ratio);
    sentinel.rules.degrade.force('r', 'open');
    clock.advance(60_000);
    void sentinel.reset();
    expect(refusal('r')).toMatchObject({ kind: 'degrade', retryAfterMs: undefined });
    sentinel.rules.degrade.force('r', 'closed');
    expect(play('xxxxxxxx')).toBe('closed');
    sentinel.rules.degrade.release('r');
    expect([play('xxxx'), play('x')]).toEqual(['closed', 'open']);
  });

  it.each([{ count: 0.9 }, { statIntervalMs: 5000 }, { grade: 'error-count' as const }])(
    'outlasts the change %j',
    (change) => {
      const { sentinel, state } = guardedBy(ratio);
      sentinel.rules.degrade.force('r', 'open');
      sentinel.rules.degrade.set('r', [{ ...ratio, ...change }]);
      expect(state()).toBe('open');
    },
  );

  it("can force a pattern's breaker before the first call, and is told if there is none", () => {
    const { sentinel, passes } = setup({ degrade: [{ ...ratio, resource: 'db.*', regex: true }] });
    sentinel.rules.degrade.force('db.users', 'open');
    expect([passes('db.users', 1), passes('db.orders', 1)]).toEqual([0, 1]);
    expect(() => sentinel.rules.degrade.force('cache', 'open')).toThrow('"cache" has no breaker');
  });
});
