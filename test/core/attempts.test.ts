import { describe, expect, it } from '@jest/globals';
import { BlockException, FlowException } from 'nestjs-sentinel/core';
import { deferred, flush, setup } from '../support/engine.js';

const DOWN = new Error('down');

/** Lets each retry's pause pass. */
async function finish<T>(clock, call: Promise<T>): Promise<T> {
  for (let turn = 0; turn < 6; turn++) {
    await flush();
    clock.advance(1);
  }
  return call;
}

describe('a retry', () => {
  const retry = [{ resource: 'r', maxAttempts: 2, backoffMs: 0 }];

  it('pays in full, though the attempt before it settled for nothing', async () => {
    const { sentinel, clock, passes } = setup({ retry, flow: [{ resource: 'r', count: 100 }] });
    let attempts = 0;
    const body = (entry) => {
      if (++attempts > 1) return;
      entry.settle(0);
      throw DOWN;
    };

    await finish(clock, sentinel.run('r', body, { count: 60 }));

    expect(passes('r', 100)).toBe(40);
  });

  it('aborts the signal of the result that it replaces, and not its own', async () => {
    const { sentinel, clock } = setup({ retry });
    const signals: AbortSignal[] = [];
    const body = ({ signal }) => (signals.push(signal) === 1 ? 503 : 200);

    await finish(clock, sentinel.run('r', body, { isFailedResult: (status) => status === 503 }));

    expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
  });

  it.each([
    [undefined, 30],
    [0.5, 60],
    [false, 100],
  ])('with the budget %p saves %d of 100 calls that fail once, and tells of the rest', async (budget, saved) => {
    const { sentinel, clock, logs } = setup({ retry: [{ ...retry[0], budget }] });
    const failsOnce =
      (hasFailed = false) =>
      async () => {
        if (hasFailed) return true;
        hasFailed = true;
        throw DOWN;
      };
    const calls = Array.from({ length: 100 }, () => sentinel.run('r', failsOnce(), { fallback: () => false }));

    const results = await finish(clock, Promise.all(calls));

    expect(results.filter(Boolean)).toHaveLength(saved);
    expect(sentinel.stats('r')).toMatchObject({ retries: saved, retriesDenied: 100 - saved });
    expect(logs).toEqual(saved === 100 ? [] : [expect.stringContaining('has used up its retry budget')]);
  });
});

it('gives a slot to the right key, when its arrival makes an adaptive queue drain', async () => {
  const { sentinel, clock } = setup({
    paramFlow: [{ resource: 'r', paramIdx: 0, grade: 'concurrency', count: 1 }],
    bulkhead: [{ resource: 'r', type: 'queue', maxConcurrent: 'adaptive', maxWaitMs: 1e9 }],
    timeout: [{ resource: 'r', timeoutMs: 100 }],
  });
  const hung = deferred();
  const call = (key: string, body = () => hung.promise) =>
    sentinel.run('r', body, { args: [key], blockHandler: ({ kind }) => kind, fallback: () => 'timed out' });
  // Timeouts lower the limit, until it is one that a single hung call fills.
  while (sentinel.stats('r').maxConcurrent! > 1) {
    const slow = deferred();
    const calls = Array.from({ length: sentinel.stats('r').maxConcurrent! }, (_, n) =>
      call(`${n}`, () => slow.promise),
    );
    clock.advance(101);
    slow.resolve();
    await Promise.all([...calls, flush()]);
  }
  const calls = [call('hung'), call('queued')];
  clock.advance(60_000);

  calls.push(call('newcomer'));

  expect(sentinel.stats('r')).toMatchObject({ active: 3, queued: 0 });
  expect([await call('newcomer'), await call('queued')]).toEqual(['paramFlow', 'paramFlow']);
  hung.resolve();
  await Promise.all(calls);
});

it("takes no refusal for an instance of a user's subclass", () => {
  class PlanExpired extends BlockException {}
  const refusal = setup({ flow: [{ resource: 'r', count: 0 }] }).refusal('r');
  const own = new PlanExpired(refusal as never);

  expect(refusal).toBeInstanceOf(FlowException);
  expect(refusal).not.toBeInstanceOf(PlanExpired);
  expect(own).toBeInstanceOf(PlanExpired);
  expect(own).toBeInstanceOf(BlockException);
});
