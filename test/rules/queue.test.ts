import { describe, expect, it } from '@jest/globals';
import { AsyncLocalStorage } from 'node:async_hooks';
import { BulkheadException, DegradeException } from 'nestjs-sentinel/core';
import { liveBytes } from '../../bench/support/memory.js';
import { engineOf } from '../../lib/core/engine.js';
import { deferred, flush, setup } from '../support/engine.js';

const rule = (fields = {}) => ({ resource: 'db', type: 'queue' as const, maxConcurrent: 1, ...fields });
const KEYED = { paramIdx: 0, maxConcurrentPerKey: 1 };

function queue(fields = {}, rules = {}) {
  const engine = setup({ bulkhead: [rule(fields)], ...rules });
  const started: string[] = [];
  const errors: Record<string, unknown> = {};
  const bodies = new Map();
  /** Makes calls that run until they are ended. A call's key is its first letter. */
  const call = (ids: string, options = {}) => {
    for (const id of ids.split(' ')) {
      const body = () => (started.push(id), bodies.set(id, deferred()).get(id).promise);
      engine.sentinel.run('db', body, { args: [id[0]], ...options }).catch((error) => (errors[id] = error));
    }
    return flush();
  };
  const end = (id: string, error?: Error) => (bodies.get(id)[error ? 'reject' : 'resolve'](error), flush());
  const reload = (...list) => (engine.sentinel.rules.bulkhead.loadRules(list), flush());
  return { ...engine, started, errors, call, end, reload, stats: () => engine.sentinel.stats('db') };
}

describe('a queue', () => {
  it('serves in order, and refuses beyond maxQueued', async () => {
    const { call, end, started, errors, stats } = queue({ maxQueued: 2 });
    await call('a b c d');
    expect(errors).toEqual({ d: expect.any(BulkheadException) });
    expect(stats()).toMatchObject({ active: 1, queued: 2 });
    await end('a');
    await call('e');
    for (const id of 'bc') await end(id);
    expect(started).toEqual([...'abce']);
  });

  it('holds 100 calls by default, each for 1000 ms from its own arrival', async () => {
    const { call, clock, stats } = queue();
    await call('a b');
    clock.advance(400);
    await call(Array(100).fill('c').join(' '));
    clock.advance(599);
    expect(stats()).toMatchObject({ queued: 100, blocked: 1 });
    clock.advance(1);
    expect(stats().queued).toBe(99);
    clock.advance(400);
    expect(stats()).toMatchObject({ queued: 0, blocked: 101 });
  });

  it('gives up the place of a cancelled call at once', async () => {
    const { call, end, started, errors, stats } = queue({ maxQueued: 1 });
    const caller = new AbortController();
    await call('a');
    await call('b', { signal: caller.signal });
    caller.abort('gone');
    expect(stats().queued).toBe(0);
    await call('c');
    await end('a');
    expect([started, errors]).toEqual([['a', 'c'], { b: 'gone' }]);
  });

  it('does not run a call that is cancelled just as its turn comes', async () => {
    const { sentinel, call, started, errors } = queue();
    const caller = new AbortController();
    const entry = sentinel.entry('db');
    await call('a', { signal: caller.signal });
    await call('b');
    entry.exit();
    caller.abort('gone');
    await flush();
    expect([started, errors]).toEqual([['b'], { a: 'gone' }]);
  });

  it("reports the wait, and runs the body in its caller's context", async () => {
    const { sentinel, clock } = queue();
    const storage = new AsyncLocalStorage();
    const first = sentinel.entry('db');
    const second = storage.run('mine', () => sentinel.run('db', (entry) => [entry.waitedMs, storage.getStore()]));
    clock.advance(30);
    storage.run('theirs', () => first.exit());
    expect(await second).toEqual([30, 'mine']);
  });

  it('grows, shrinks and goes away under its callers', async () => {
    const { call, end, reload, started, stats } = queue();
    await call('a b c d e');
    await reload(rule({ maxConcurrent: 3 }));
    expect(started).toEqual([...'abc']);
    await reload(rule({ maxConcurrent: 2 }));
    await end('a');
    expect(stats()).toMatchObject({ active: 2, queued: 2 });
    await reload();
    expect(started).toEqual([...'abcde']);
  });

  it('applies a shorter maxWaitMs to those who wait', async () => {
    const { call, clock, reload, errors } = queue();
    await call('a b');
    clock.advance(200);
    await reload(rule({ maxWaitMs: 100 }));
    expect(errors).toEqual({ b: expect.any(BulkheadException) });
  });

  it.each(['no rule', 'mode off'])('counts the calls that started with %s', async (how) => {
    const { sentinel, call, end, reload, started } = queue();
    if (how === 'no rule') await reload();
    else sentinel.mode = 'off';
    await call('a b');
    sentinel.mode = 'enforce';
    await reload(rule());
    await call('c');
    await end('a');
    expect(started).toEqual([...'ab']);
    await end('b');
    expect(started).toEqual([...'abc']);
  });

  it.each(['dryRun', 'off'])('refuses no waiting call after a switch to %s', async (how) => {
    const { sentinel, clock, call, reload, started } = queue();
    await call('a b c');
    if (how === 'off') sentinel.mode = 'off';
    else await reload(rule({ dryRun: true }));
    clock.advance(1000);
    await flush();
    expect(started).toEqual([...'abc']);
  });

  it('lets no new call past the line in the moment that a worker comes free', async () => {
    const degrade = [{ resource: 'db', grade: 2, count: 0, minRequestAmount: 1, timeWindow: 1, dryRun: true }];
    const { sentinel, call, end, reload, started } = queue({}, { bulkhead: [], degrade });
    await call('a');
    await reload(rule());
    await call('b');
    sentinel.events.subscribe(({ type }) => type === 'breaker' && void call('c'));
    await end('a', new Error('down'));
    expect([started, sentinel.stats('db').queued]).toEqual([['a', 'b'], 1]);
  });

  it('stops listening for the calls that started without it, once nobody waits', async () => {
    const { sentinel, call, end, reload } = queue({}, { bulkhead: [] });
    const listeners = () => engineOf(sentinel).resources.find('db').listeners.length;
    await call('a');
    await reload(rule());
    await call('b');
    expect([listeners(), (await end('a'), listeners())]).toEqual([1, 0]);
  });

  it('refuses at once if it has no worker to wait for', async () => {
    const { call, errors } = queue({ maxConcurrent: 0 });
    await call('a');
    expect(errors.a).toBeInstanceOf(BulkheadException);
  });

  it('holds calls that were paced first to maxQueued, and answers for those in its line at close', async () => {
    const flow = [{ resource: 'db', count: 10, controlBehavior: 'leaky-bucket' }];
    const { sentinel, clock, call, errors } = queue({ maxQueued: 1 }, { flow });
    await call('a b c');
    clock.advance(200);
    await flush();
    expect(errors).toEqual({ c: expect.any(BulkheadException) });
    await sentinel.close();
    await flush();
    expect(errors.b).toBeInstanceOf(BulkheadException);
  });

  it('keeps to its bound while it gains a key', async () => {
    const { call, end, reload, started, stats } = queue();
    await call('a b');
    await reload(rule(KEYED));
    await call('c');
    for (const turn of [0, 1]) {
      await end(started[turn]);
      expect(stats()).toMatchObject({ active: 1, queued: 1 - turn });
    }
  });

  it.each(['served', 'expired', 'cancelled', 'closed', 'broken'])('empties 100,000 calls that are %s', async (how) => {
    const degrade = [{ resource: 'db', grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 5 }];
    const { sentinel, clock, stats } = queue({ maxQueued: 100_000 }, { degrade });
    const caller = new AbortController();
    const first = sentinel.entry('db');
    const call = () => sentinel.run('db', () => 'ran', { signal: caller.signal }).catch((error) => error);
    const calls = Array.from({ length: 100_000 }, call);
    if (how === 'expired') clock.advance(1000);
    if (how === 'cancelled') caller.abort('gone');
    if (how === 'closed') await sentinel.close();
    first.exit(how === 'broken' ? new Error('down') : undefined);
    const answers = new Set((await Promise.all(calls)).map((answer) => answer.name ?? answer));
    const expected = { served: 'ran', cancelled: 'gone', broken: DegradeException.name }[how];
    expect([...answers]).toEqual([expected ?? BulkheadException.name]);
    expect(stats()).toMatchObject({ active: 0, queued: 0 });
  });
});

describe('a keyed queue', () => {
  it('lets keys take turns', async () => {
    const { call, end, started } = queue(KEYED);
    await call('x a1 a2 a3 b1 b2 c1');
    for (let turn = 0; turn < 6; turn++) await end(started[turn]);
    expect(started.join(' ')).toBe('x a1 b1 c1 a2 b2 a3');
  });

  it('lets keys take turns also when one may run more than one call', async () => {
    const { call, end, started } = queue({ ...KEYED, maxConcurrentPerKey: 2 });
    await call('a1 a2 a3 b1');
    for (let ended = 0; ended < 3; ended++) await end(started.at(-1));
    expect(started).toEqual(['a1', 'a2', 'b1', 'a3']);
  });

  it('keeps nothing of a key whose calls have ended', async () => {
    const { sentinel } = setup({ bulkhead: [rule(KEYED)] });
    const before = await liveBytes();
    for (let key = 0; key < 50_000; key++) sentinel.entry('db', { args: [key] }).exit();
    // A lane for each would take 10 MB.
    expect((await liveBytes()) - before).toBeLessThan(3e6);
    expect(sentinel.stats('db').passed).toBe(50_000);
  });

  it("keeps to a key's bound when a listener replaces its call in the middle of a reload", async () => {
    const fields = { ...KEYED, maxConcurrent: 2 };
    const { sentinel, clock, call, end, reload, started } = queue(fields);
    const controller = new AbortController();
    await call('a1 c1 a2');
    await call('b1', { signal: controller.signal });
    clock.advance(500);
    sentinel.events.subscribe(({ type }) => type === 'blocked' && (controller.abort(), call('b2')));
    await reload(rule({ ...fields, maxWaitMs: 100 }));
    await end('a1');
    await call('b3');
    await end('c1');
    expect(started).toEqual(['a1', 'c1', 'b2']);
  });

  it('cannot be filled by calls that have no key', async () => {
    const { call, errors } = queue({ ...KEYED, maxQueued: 2 });
    await call('x1 x2 x3', { args: [] });
    await call('a');
    expect(Object.keys(errors)).toEqual(['x3']);
  });

  it('leaves workers and places for others when one key floods it', async () => {
    const { call, started, errors, stats } = queue({ ...KEYED, maxConcurrent: 2, maxQueued: 4 });
    await call('a1 a2 a3 a4 a5 b1 c1');
    expect(started).toEqual(['a1', 'b1']);
    expect(Object.keys(errors)).toEqual(['a4', 'a5']);
    expect(stats().queued).toBe(3);
  });
});
