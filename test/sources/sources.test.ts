import { readFileSync, writeFileSync } from 'node:fs';
import { jest } from '@jest/globals';
import { Logger } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { fileSource, FlowException, RuleManager, Sentinel, SentinelModule, SentinelResource } from 'nestjs-sentinel';
import { firstValueFrom, of } from 'rxjs';
import { cleanups, fixed, flowOf, INTERVAL_MS, PollingClock, setUp, started, tempFile } from './harness.js';

it('ranks each source above the app and the sources before it', async () => {
  const rules = { flow: [{ resource: 'a', count: 1 }] };
  const { sentinel } = setUp([fixed(flowOf(2)), fixed(flowOf(3))], { rules });
  await sentinel.start();
  expect(sentinel.rules.effective()).toMatchObject([{ owner: 'rules (sources[1])', rule: { count: 3 } }]);
});

it("clears a kind that leaves the document, which uncovers the app's rule", async () => {
  let text = flowOf(2);
  const source = { name: 'own', intervalMs: INTERVAL_MS, read: async () => text };
  const { sentinel, clock, counts } = setUp([source], { rules: { flow: [{ resource: 'a', count: 1 }] } });
  await sentinel.start();
  text = '{ "degrade": [{ "resource": "a", "count": 9, "timeWindow": 1 }] }';
  await clock.poll();
  expect(counts()).toEqual([1, 9]);
});

it('clears a kind that left the document while the app was refusing it', async () => {
  let text = '{ "degrade": [{ "resource": "a", "count": 9, "timeWindow": 1 }] }';
  const clock = new PollingClock();
  const logger = { log() {}, warn() {}, error: jest.fn() };
  const sources = [{ name: 'own', intervalMs: INTERVAL_MS, read: async () => text }];
  const imports = [SentinelModule.forRoot({ sources, clock, logger })];
  const app = await Test.createTestingModule({ imports }).compile();
  await app.init();
  text = '{ "paramFlow": [{ "resource": "a", "count": 1, "paramPath": "keys.unknown" }] }';
  await clock.poll();
  expect(logger.error).toHaveBeenCalledWith(expect.stringContaining('no function in http.keys'));
  text = flowOf(2);
  await clock.poll();
  expect(app.get(RuleManager).effective()).toMatchObject([{ kind: 'flow' }]);
  await app.close();
});

it('loads once however often it is started, and tries again after a failure', async () => {
  const read = jest.fn().mockRejectedValueOnce(new Error('down')).mockResolvedValue(flowOf(1));
  const { sentinel, counts } = setUp([{ name: 'own', read }]);
  await expect(sentinel.start()).rejects.toThrow('Cannot read rules from "own": down.');
  await Promise.all([sentinel.start(), sentinel.start()]);
  await sentinel.start();
  expect([counts(), read.mock.calls.length]).toEqual([[1], 2]);
});

it('reads again for a change that is announced during a read, and stops watching at close', async () => {
  let text = flowOf(1);
  let watcher;
  const watch = (changed, signal) => void (watcher = { changed, signal });
  const source = { name: 'own', intervalMs: INTERVAL_MS, read: async () => text, watch };
  const { sentinel, clock, counts } = await started(source);
  const ended = clock.pollEnded();
  watcher.changed();
  text = flowOf(2);
  watcher.changed();
  await ended;
  expect(counts()).toEqual([2]);
  await sentinel.close();
  expect([watcher.signal.aborted, clock.pendingTimers]).toEqual([true, 0]);
});

it('can be closed during a first read that never ends', async () => {
  const { sentinel, clock } = setUp([{ name: 'own', read: () => new Promise(() => {}) }]);
  await Promise.all([sentinel.start(), sentinel.close()]);
  expect(clock.pendingTimers).toBe(0);
});

describe('without start()', () => {
  it('run and acquire load the sources first, and entry throws', async () => {
    const fresh = () => setUp([fixed(flowOf(0))]).sentinel;
    await expect(fresh().run('a', () => 1)).rejects.toThrow(FlowException);
    await expect(fresh().acquire('a')).rejects.toThrow(FlowException);
    expect(() => fresh().entry('a')).toThrow('Await sentinel.start()');
  });

  it('route loads them first', async () => {
    const fresh = () => setUp([fixed('{"route": [{"resource": "a", "targets": [{"name": "b"}]}]}')]).sentinel;
    expect(await fresh().route('a', (target) => target)).toBe('b');
    expect(await firstValueFrom(fresh().route('a', (target) => of(target), { returns: 'observable' }))).toBe('b');
  });

  it('bind throws, since a decorated call could not wait for them', () => {
    expect(() => setUp([fixed(flowOf(0))]).sentinel.bind({})).toThrow('Await sentinel.start() before calling bind()');
  });

  it('a Nest app that was never initialised has them', async () => {
    class Service {
      @SentinelResource('a')
      async work() {}
    }
    const imports = [SentinelModule.forRoot({ sources: [fixed(flowOf(0))] })];
    const app = await Test.createTestingModule({ imports, providers: [Service] }).compile();
    await expect(app.get(Service).work()).rejects.toThrow(FlowException);
    await app.close();
  });
});

it('loads when a Nest app starts, which a bad file stops', async () => {
  const compile = (text) => {
    const root = SentinelModule.forRoot({ sources: [fileSource(tempFile('rules.json', text))] });
    return Test.createTestingModule({ imports: [root] }).compile();
  };
  const app = await (await compile(flowOf(4))).init();
  expect(app.get(RuleManager).effective()).toMatchObject([{ rule: { count: 4 } }]);
  await app.close();
  await expect(compile(flowOf(-1))).rejects.toThrow('line 1');
});

// https://github.com/alibaba/Sentinel/issues/2300
it("enforces a file with comments, also after it breaks, and gives Nest's logger the file and the line", async () => {
  const error = jest.spyOn(Logger.prototype, 'error').mockImplementation(() => {});
  const commented = readFileSync(new URL('../fixtures/rule-files/flow-comments.json', import.meta.url));
  const path = tempFile('flow.json', commented);
  const clock = new PollingClock();
  const root = SentinelModule.forRoot({ clock, sources: [fileSource(path, { kind: 'flow' })] });
  const app = await (await Test.createTestingModule({ imports: [root] }).compile()).init();
  cleanups.push(() => app.close(), () => error.mockRestore());
  const call = () => app.get(Sentinel).run('http://stock/items/{id}', () => 1, { blockHandler: () => 0 });
  const fourCalls = () => Promise.all([call(), call(), call(), call()]);
  expect(await fourCalls()).toEqual([1, 1, 1, 0]);

  writeFileSync(path, '[\n{ oops }]');
  await clock.poll(5);
  expect(await fourCalls()).toEqual([1, 1, 1, 0]);
  expect(error.mock.calls).toEqual([[expect.stringMatching(/flow\.json":\n.*line 2/)]]);
});

it('refuses bad options', () => {
  expect(() => setUp(['rules.json'])).toThrow('sources[0] must have');
  expect(() => fileSource('a', { knd: 'flow' })).toThrow('Did you mean "kind"?');
  expect(() => setUp([fileSource('a', { kind: 'param-flow' })])).toThrow('must be one of authority, system, paramFlow');
  expect(() => setUp([fileSource('a', { intervalMs: 0 })])).toThrow('intervalMs is 0');
  expect(() => setUp([fileSource('a', { format: 'xml' })])).toThrow('format is "xml"');
});
