import { AsyncLocalStorage } from 'node:async_hooks';
import { describe, expect, it, jest } from '@jest/globals';
import { Sentinel, type RuleDocument } from 'nestjs-sentinel/core';
import { SystemClock } from '../../lib/kernel/time/system-clock.js';
import { flush, setup } from '../support/engine.js';

const pacing = { resource: 'r', count: 10, controlBehavior: 'leaky-bucket' } as const;
const breaker = { resource: 'r', grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 5 } as const;

/** One call running, and one waiting for 100 ms. */
function queued(rules: RuleDocument = {}) {
  const context = setup({ flow: [pacing], ...rules });
  const running = context.sentinel.entry('r');
  const call = context.sentinel.run('r', () => 'ran', { blockHandler: ({ kind }) => kind });
  return { ...context, running, turn: () => (context.clock.advance(100), call) };
}

describe('when the turn of a waiting call comes', () => {
  it('it meets a breaker that has opened', async () => {
    const { running, turn } = queued({ degrade: [breaker] });
    running.exit(new Error('down'));
    expect(await turn()).toBe('degrade');
  });

  it('it meets a breaker or a bulkhead that was loaded meanwhile', async () => {
    const [tripped, full] = [queued(), queued({ bulkhead: [{ resource: 'r', maxConcurrent: 5 }] })];
    tripped.sentinel.rules.degrade.loadRules([breaker]);
    tripped.running.exit(new Error('down'));
    full.sentinel.rules.bulkhead.set('r', [{ maxConcurrent: 1 }]);
    expect([await tripped.turn(), await full.turn()]).toEqual(['degrade', 'bulkhead']);
  });

  it.each(['off', 'dry-run'] as const)('no rule refuses it once the mode is %s', async (mode) => {
    const { sentinel, running, turn } = queued({ degrade: [breaker] });
    running.exit(new Error('down'));
    sentinel.mode = mode;
    expect(await turn()).toBe('ran');
  });

  it('it does not run if its caller has just left', async () => {
    const { sentinel, clock } = queued();
    const [controller, body] = [new AbortController(), jest.fn()];
    const call = sentinel.run('r', body, { signal: controller.signal });
    clock.advance(200);
    controller.abort('left');
    await expect(call).rejects.toBe('left');
    expect([body.mock.calls, sentinel.stats('r')]).toMatchObject([[], { active: 1, overdue: 0 }]);
  });
});

it("runs the body and the handlers of a call that waited in its caller's context", async () => {
  const { sentinel, clock } = setup({ flow: [pacing] });
  const storage = new AsyncLocalStorage<string>();
  const read = () => storage.getStore();
  const calls = [
    storage.run('first', () => sentinel.run('r', read)),
    storage.run('waits', () => sentinel.run('r', read)),
    storage.run('fails', () => sentinel.run('r', () => Promise.reject(new Error()), { fallback: read })),
    storage.run('closed', () => sentinel.run('r', () => 'ran', { blockHandler: read })),
  ];
  void storage.run('other', () => (clock.advance(200), sentinel.close()));
  expect(await Promise.all(calls)).toEqual(['first', 'waits', 'fails', 'closed']);
});

it('refuses waiting calls on close, ends its timers and events, and lets no more calls wait', async () => {
  const { sentinel, clock, turn } = queued();
  const complete = jest.fn();
  sentinel.events.subscribe({ complete });
  await sentinel.close();
  await sentinel.close();
  expect([clock.pendingTimers, complete.mock.calls.length]).toEqual([0, 1]);
  await expect(sentinel.acquire('r')).rejects.toMatchObject({ kind: 'flow' });
  expect(await turn()).toBe('flow');
});

describe('on the real clock', () => {
  it('keeps the process alive for a waiting call, and not for housekeeping', async () => {
    const timers = jest.spyOn(globalThis, 'setTimeout');
    const holding = () =>
      timers.mock.results
        .map(({ value }) => value as NodeJS.Timeout)
        .at(-1)!
        .hasRef();
    const sentinel = new Sentinel({
      rules: { flow: [{ ...pacing, count: 1, statIntervalMs: 3_600_000, maxQueueingTimeMs: 3_600_000 }] },
    });
    sentinel.entry('r').exit();
    expect(holding()).toBe(false);
    const controller = new AbortController();
    const call = sentinel.acquire('r', { signal: controller.signal });
    await flush();
    expect(holding()).toBe(true);
    controller.abort('left');
    await expect(call).rejects.toBe('left');
    await flush();
    expect(holding()).toBe(false);
    await sentinel.close();
    timers.mockRestore();
  });

  it("wakes waiting calls in order, from a timer that is outside every caller's context", async () => {
    const sentinel = new Sentinel({ rules: { flow: [{ ...pacing, count: 200 }] } });
    const storage = new AsyncLocalStorage<number>();
    const order: unknown[] = [];
    await Promise.all(
      [1, 2, 3].map((id) => storage.run(id, () => sentinel.run('r', () => order.push(storage.getStore())))),
    );
    expect(order).toEqual([1, 2, 3]);
    const clock = new SystemClock();
    const seen = await storage.run(
      4,
      () => new Promise((resolve) => clock.setTimer(1, () => resolve(storage.getStore()), true)),
    );
    expect(seen).toBeUndefined();
    await sentinel.close();
  });
});

describe('the room that a window holds for a waiting call', () => {
  function waiting() {
    const context = setup({ flow: [pacing, { resource: 'r', count: 2, statIntervalMs: 10_000 }] });
    const controller = new AbortController();
    context.passes('r', 1);
    return { ...context, controller, turn: context.sentinel.acquire('r', { signal: controller.signal }) };
  }

  it('is given back if the call is cancelled', async () => {
    const { clock, controller, turn, passes } = waiting();
    controller.abort('left');
    await expect(turn).rejects.toBe('left');
    clock.advance(1000);
    expect(passes('r', 1)).toBe(1);
  });

  it('becomes a hit at its start, which expires', () => {
    const { clock, refusal } = waiting();
    clock.advance(10_000);
    expect(refusal('r', { count: 2 })).toMatchObject({ observed: 1, retryAfterMs: 100 });
  });

  it('is refunded to the time of its start, though another rule delayed that', async () => {
    const { clock, turn, passes } = waiting();
    clock.advance(1000);
    (await turn).settle(0);
    expect(passes('r', 1)).toBe(1);
    clock.advance(9000);
    expect(passes('r', 1)).toBe(1);
  });
});

it('does not start a call whose own signal, in aborting, has freed its worker', async () => {
  const { sentinel } = setup({ bulkhead: [{ resource: 'r', type: 'queue', maxConcurrent: 1 }] });
  const [controller, body] = [new AbortController(), jest.fn()];
  const running = sentinel.entry('r');
  controller.signal.addEventListener('abort', () => running.exit());
  const call = sentinel.run('r', body, { signal: controller.signal });
  controller.abort('left');
  await expect(call).rejects.toBe('left');
  expect([body.mock.calls, sentinel.stats('r').passed]).toEqual([[], 1]);
});

it('keeps a resource that has only a waiting call when idle names make room for new ones', () => {
  const { sentinel, passes } = setup({ flow: [pacing] });
  passes('r', 1);
  void sentinel.acquire('r');
  sentinel.rules.load({ flow: [] });
  // Twice each, or the search for an idle name would never come round to the first again.
  for (let index = 0; index < 15_000; index++) passes(`made-up-${index}`, 2);
  expect(sentinel.stats('r').queued).toBe(1);
});
