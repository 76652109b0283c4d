import { describe, expect, it, jest } from '@jest/globals';
import { SentinelResource } from 'nestjs-sentinel';
import type { RuleDocument } from 'nestjs-sentinel/core';
import { lastValueFrom, of } from 'rxjs';
import { Dependency, type Phase } from '../../bench/support/dependency.js';
import { AdaptiveLimit } from '../../lib/algorithms/adaptive/adaptive-limit.js';
import { deferred, flush, setup } from '../support/engine.js';

const adaptive = { resource: 'db', maxConcurrent: 'adaptive' } as const;

function start(rules: RuleDocument = {}) {
  const { sentinel, clock, refusal } = setup({ bulkhead: [adaptive], ...rules });
  const dependency = new Dependency(sentinel, clock, 'db');
  const run = ({ workMs = 20, ...phase }: Partial<Phase> & { capacity: number }) =>
    dependency.run({ workMs, durationMs: 600 * workMs, load: 1.5, ...phase });
  const expectOnTarget = (phase: Parameters<typeof run>[0]) => {
    const { throughput, latency } = run(phase);
    expect(throughput).toBeGreaterThanOrEqual(0.9);
    expect(latency).toBeLessThan(2);
  };
  return { sentinel, clock, refusal, run, expectOnTarget, limit: () => sentinel.stats('db').maxConcurrent! };
}

describe('an adaptive bulkhead keeps 90% of the throughput, at under twice the latency,', () => {
  it.each([
    [[50, 10, 100], 20, 0],
    [[50, 10, 100], 20, 0.5],
    [[5, 40, 8], 0.5, 0.2],
    [[150, 30], 2000, 0.3],
  ])('at capacities %j, with %d ms of work and noise %d', (capacities, workMs, noise) => {
    const { expectOnTarget } = start();
    for (const capacity of capacities) expectOnTarget({ capacity, workMs, noise });
  });

  it('when the dependency turns slower for good, by much or by little, and then faster', () => {
    const { expectOnTarget } = start();
    for (const workMs of [20, 100, 155, 20]) expectOnTarget({ capacity: 20, workMs, noise: 0.2 });
  });

  it('when calls time out', () => {
    const { expectOnTarget } = start({ timeout: [{ resource: 'db', timeoutMs: 60 }] });
    for (const capacity of [50, 10, 40]) expectOnTarget({ capacity, noise: 0.2, hangs: 0.01 });
  });

  it('when hung calls keep their slots', () => {
    const { expectOnTarget } = start();
    for (const capacity of [30, 10, 30]) expectOnTarget({ capacity, noise: 0.2, hangs: 0.002 });
  });

  it('without drifting under an overload that lasts', () => {
    const { expectOnTarget } = start();
    for (let i = 0; i < 10; i++) expectOnTarget({ capacity: 8, noise: 0.3 });
  });
});

describe('an adaptive limit', () => {
  it('neither refuses nor sinks under light traffic, whatever its latency does', () => {
    const { run, clock, limit } = start();
    for (const workMs of [5, 500, 20]) expect(run({ capacity: 50, load: 0.1, noise: 1, workMs }).refused).toBe(0);
    clock.advance(3_600_000);
    expect(limit()).toBeGreaterThanOrEqual(20);
  });

  it('falls while everything times out, and comes back', () => {
    const { run, limit, expectOnTarget } = start({ timeout: [{ resource: 'db', timeoutMs: 100 }] });
    run({ capacity: 30 });
    run({ capacity: 30, hangs: 1 });
    expect(limit()).toBeLessThan(5);
    expectOnTarget({ capacity: 30, durationMs: 40_000 });
  });

  it('gets past hung calls that fill a lowered limit, but does not grow for a dependency that answers nothing', () => {
    const { sentinel, clock, run, limit, refusal } = start();
    run({ capacity: 2 });
    clock.advance(500);
    while (refusal('db') === undefined) sentinel.entry('db');
    expect(limit()).toBeLessThan(6);
    clock.advance(5000);
    expect(refusal('db')).toBeUndefined();
    run({ capacity: 2, hangs: 1 });
    expect(sentinel.stats('db').active).toBe(20);
  });

  it('lets the line of a queue past hung calls too', async () => {
    const { sentinel, clock, run, refusal } = start({ bulkhead: [{ ...adaptive, type: 'queue', maxWaitMs: 1e6 }] });
    run({ capacity: 2 });
    clock.advance(500);
    while (refusal('db') === undefined) sentinel.entry('db');
    const waiting = sentinel.run('db', (entry) => entry.waitedMs);
    clock.advance(5000);
    expect(refusal('db')).toBeUndefined();
    expect(await waiting).toBe(5000);
  });

  it("grows on answers, and not on callers' mistakes, which say nothing of how long the work takes", () => {
    const limitAfter = (error?: unknown) => {
      const { sentinel, clock, limit } = start();
      const running = Array.from({ length: 20 }, () => (clock.advance(1), sentinel.entry('db')));
      for (let ms = 0; ms < 500; ms++, clock.advance(1)) {
        running.shift()!.exit(error);
        running.push(sentinel.entry('db'));
      }
      return limit();
    };
    expect([limitAfter(), limitAfter({ status: 404 })]).toEqual([40, 20]);
  });

  it('takes one sample of a stream', async () => {
    class Feed {
      @SentinelResource({ value: 'db', returns: 'observable' })
      read() {
        return of(1, 2);
      }
    }
    const answered = jest.spyOn(AdaptiveLimit.prototype, 'answered');
    await lastValueFrom(start().sentinel.bind(new Feed()).read());
    expect(answered).toHaveBeenCalledTimes(1);
    answered.mockRestore();
  });

  it('outlives a reload and a change of type, and sets the workers of a queue', async () => {
    const { sentinel, clock, run, limit } = start();
    run({ capacity: 50 });
    clock.advance(500);
    const found = limit();
    expect(found).toBeGreaterThan(30);
    sentinel.rules.load({ bulkhead: [adaptive] });
    sentinel.rules.load({ bulkhead: [{ ...adaptive, type: 'queue' }] });
    const { promise, resolve } = deferred();
    const calls = Array.from({ length: found + 5 }, () => sentinel.run('db', () => promise));
    expect(sentinel.stats('db')).toMatchObject({ active: found, queued: 5 });
    resolve();
    await Promise.all(calls);
  });

  it('follows the capacity behind a queue', async () => {
    const { sentinel, clock, limit } = start({ bulkhead: [{ ...adaptive, type: 'queue', maxWaitMs: 1e6 }] });
    let capacity = 0;
    const body = () =>
      new Promise<void>((done) => clock.setTimer(10 * Math.max(1, sentinel.stats('db').active / capacity), done));
    const client = (): unknown => sentinel.run('db', body).then(client, () => undefined);
    for (capacity of [40, 8]) {
      if (capacity === 40) for (let i = 0; i < 110; i++) client();
      const limits = [];
      for (let ms = 0; ms < 1500; ms += 2) {
        clock.advance(2);
        await flush();
        limits.push(limit());
      }
      const median = limits.sort((a, b) => a - b)[limits.length >> 1];
      expect(median).toBeGreaterThanOrEqual(capacity);
      expect(median).toBeLessThan(2 * capacity);
    }
    await sentinel.close();
  });

  it.each(['adaptve', -1, 1.5])('is named in the error for maxConcurrent %j', (maxConcurrent) => {
    expect(() => setup({ bulkhead: [{ resource: 'db', maxConcurrent }] })).toThrow(/maxConcurrent.*'adaptive'/);
  });
});
