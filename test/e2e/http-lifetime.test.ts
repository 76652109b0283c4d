import { spawn } from 'node:child_process';
import { connect } from 'node:net';
import { PassThrough } from 'node:stream';
import { describe, expect, it } from '@jest/globals';
import { Controller, Get, Res, Sse, StreamableFile } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { SentinelResource, SentinelRoute, SentinelSignal } from 'nestjs-sentinel';
import { Observable, Subject } from 'rxjs';
import { ADAPTERS, open as openHttp1, openHttp2, serve, until, Work } from './http-app.js';

const degrade = { grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 10 };
const timeout = { timeoutMs: 100 };

@Controller()
class Api {
  readonly events = new Subject();
  readonly file = new PassThrough();
  readonly signals = [];
  constructor(readonly work: Work) {}

  @Get('quick') quick() {}
  @Get('large') large() {
    return 'x'.repeat(1_000_000);
  }
  @Get('slow') @SentinelRoute({ rules: { bulkhead: { maxConcurrent: 1 }, degrade } }) slow() {
    return this.work.start();
  }
  @Get('many') many() {
    return this.work.start();
  }
  @Get('queue') @SentinelRoute({ rules: { bulkhead: { type: 'queue', maxConcurrent: 1 } } }) queue() {
    return this.work.start();
  }
  @Get('signal') @SentinelRoute({ rules: { timeout } }) signal(@SentinelSignal() signal: AbortSignal) {
    this.signals.push(signal);
    return this.work.start();
  }
  @Get('method') @SentinelResource('method') async method(@SentinelSignal() signal: AbortSignal) {
    this.signals.push(signal);
    return this.work.start();
  }
  @Get('never') @SentinelRoute({ rules: { timeout } }) never(): Observable<unknown> {
    return this.events;
  }
  @Sse('events') @SentinelRoute({ rules: { bulkhead: { maxConcurrent: 1 }, timeout } }) sse() {
    return this.events;
  }
  @Sse('setup') async setUp() {
    await this.work.start();
    return this.events;
  }
  @Get('file') download() {
    return new StreamableFile(this.file);
  }
  @Get('manual') manual(@Res() response) {
    void this.work.start().then((status) => response.status(status).send('done'));
  }
}

describe.each([...ADAPTERS, 'fastify over HTTP/2'])("a request's lifetime on %s", (adapter) => {
  const open = ADAPTERS.includes(adapter) ? openHttp1 : openHttp2;

  async function start(options = {}) {
    const served = await serve(adapter, [Api], { providers: [Work], ...options });
    return { ...served, api: served.app.get(Api), work: served.app.get(Work) };
  }

  // https://github.com/nestjs/nest/issues/10853
  it('holds the slot of a client that left until the work ends, and blames nobody', async () => {
    const { url, http, work, stats, errors } = await start();
    const client = open(`${url}/slow`);
    await until(() => work.count === 1);
    client.leave();
    await until(() => stats('GET /slow').overdue === 1);
    await http.get('/slow').expect(503);
    work.finish();
    await until(() => stats('GET /slow').active === 0);
    expect(stats('GET /slow')).toMatchObject({ failed: 0, overdue: 0, breaker: 'closed' });
    expect([stats('*').active, errors]).toEqual([0, []]);
  });

  describe('that waits for *', () => {
    async function waitingAt(path) {
      const bulkhead = [{ resource: '*', type: 'queue', maxConcurrent: 1, maxWaitMs: 1000 }];
      const served = await start({ rules: { bulkhead } });
      open(`${served.url}/many`);
      await until(() => served.work.count === 1);
      const { response } = open(`${served.url}${path}`);
      await until(() => served.stats('*').queued === 1);
      return { ...served, response };
    }

    it('holds no slot of its route when * refuses', async () => {
      const { clock, response, stats } = await waitingAt('/slow');
      clock.advance(1000);
      expect([(await response).statusCode, stats('GET /slow').active]).toEqual([503, 0]);
    });

    it("has all of the route's time when its turn comes", async () => {
      const { clock, work, response, stats } = await waitingAt('/signal');

      clock.advance(900);
      work.finish();
      await until(() => work.count === 1);
      clock.advance(99);
      work.finish();

      expect((await response).statusCode).toBe(200);
      await until(() => stats('GET /signal').active + stats('*').active === 0);
    });
  });

  it('is refused rather than paced once the engine has closed', async () => {
    const flow = [{ resource: 'GET /quick', count: 10, controlBehavior: 'leaky-bucket' }];
    const { http, sentinel } = await start({ rules: { flow } });
    await http.get('/quick').expect(200);
    await sentinel.close();
    await http.get('/quick').expect(429);
  });

  it('is cancelled if its client left during the guards, after a wait ahead of them', async () => {
    const guarding = new Work();
    let response;
    const canActivate = (context) => ((response = context.switchToHttp().getResponse()), guarding.start());
    const providers = [Work, { provide: APP_GUARD, useValue: { canActivate } }];
    const flow = [{ resource: 'GET /signal', count: 10, controlBehavior: 'leaky-bucket' }];
    const { url, clock, sentinel, api, work, stats } = await start({ providers, rules: { flow } });
    sentinel.entry('GET /signal').exit();
    const client = open(`${url}/signal`);
    await until(() => stats('GET /signal').queued === 1);
    clock.advance(100);
    await until(() => guarding.count === 1);
    client.leave();
    await until(() => (response.raw?.stream ?? response.raw ?? response).destroyed);
    guarding.finish(true);
    await until(() => work.count === 1);
    expect([api.signals[0].aborted, stats('GET /signal').cancelled]).toEqual([true, 1]);
  });

  it('gives up the place in line of a client that left', async () => {
    const { url, work, stats, errors } = await start();
    const first = open(`${url}/queue`);
    await until(() => work.count === 1);
    const second = open(`${url}/queue`);
    await until(() => stats('GET /queue').queued === 1);
    second.leave();
    await until(() => stats('GET /queue').queued === 0);
    work.finish();
    expect((await first.response).statusCode).toBe(200);
    await until(() => stats('GET /queue').active === 0);
    expect([work.count, stats('GET /queue').passed, errors]).toEqual([0, 1, []]);
  });

  it.each(['/signal', '/method'])('aborts the signal of %s when the client leaves, and only then', async (path) => {
    const { url, api, work, stats, errors } = await start();
    const patient = open(url + path);
    await until(() => work.count === 1);
    work.finish();
    (await patient.response).resume();
    const client = open(url + path);
    await until(() => work.count === 1);
    client.leave();
    await until(() => api.signals[1].aborted);
    work.finish();
    await until(() => stats(`GET ${path}`).active === 0);
    expect([api.signals[0].aborted, stats(`GET ${path}`).failed, errors]).toEqual([false, 0, []]);
  });

  it('answers 504 at the timeout, and holds the slots until the work ends', async () => {
    const { url, api, work, clock, stats } = await start();
    const client = open(`${url}/signal`);
    await until(() => work.count === 1);
    clock.advance(100);
    expect((await client.response).statusCode).toBe(504);
    expect(api.signals[0].aborted).toBe(true);
    for (const name of ['GET /signal', '*']) expect(stats(name)).toMatchObject({ active: 1, failed: 1 });
    work.finish();
    await until(() => stats('GET /signal').active + stats('*').active === 0);
  });

  it('unsubscribes from an Observable at the timeout', async () => {
    const { url, api, clock, stats } = await start();
    const client = open(`${url}/never`);
    await until(() => api.events.observed);
    clock.advance(100);
    expect((await client.response).statusCode).toBe(504);
    await until(() => stats('GET /never').active === 0 && !api.events.observed);
  });

  it('keeps an event stream on its own route only, past its timeout', async () => {
    const { url, http, api, clock, stats } = await start({ rules: { system: [{ maxThread: 1 }] } });
    const client = open(`${url}/events`);
    await until(() => api.events.observed);
    api.events.next({ data: 'hello' });
    await client.response;
    clock.advance(1000);
    expect([stats('GET /events').active, stats('*').active]).toEqual([1, 0]);
    await http.get('/quick').expect(200);
    await http.get('/events').expect(503);
    client.leave();
    await until(() => stats('GET /events').active === 0 && !api.events.observed);
    expect(stats('GET /events')).toMatchObject({ succeeded: 1, failed: 0, overdue: 0 });
  });

  // https://github.com/nestjs/nest/issues/17190
  it('leaks nothing when clients leave while their streams are set up', async () => {
    const { url, api, work, stats } = await start();
    const clients = Array.from({ length: 100 }, () => open(`${url}/setup`));
    await until(() => work.count === 100);
    for (const client of clients) client.leave();
    await until(() => stats('GET /setup').active === stats('GET /setup').overdue);
    work.finish();
    await until(() => stats('GET /setup').active + stats('*').active === 0);
    await new Promise(setImmediate);
    expect(api.events.observed).toBe(false);
  });

  it('holds the slot of a download until its last byte', async () => {
    const { url, api, stats } = await start();
    api.file.write('first');
    (await open(`${url}/file`).response).resume();
    expect([stats('GET /file').active, stats('*').active]).toEqual([1, 0]);
    api.file.end('last');
    await until(() => stats('GET /file').active === 0);
    expect(stats('GET /file').succeeded).toBe(1);
  });

  it.each([
    [200, { succeeded: 1 }],
    [502, { failed: 1 }],
  ])('follows a handler with @Res() to its %d', async (status, counts) => {
    const { url, work, stats } = await start();
    const client = open(`${url}/manual`);
    await until(() => work.count === 1);
    expect(stats('GET /manual').active).toBe(1);
    work.finish(status);
    await client.response;
    await until(() => stats('GET /manual').active === 0);
    expect(stats('GET /manual')).toMatchObject(counts);
  });

  it('decides the status of an event stream before it starts, though it has to wait', async () => {
    const paramFlow = [{ resource: 'GET /setup', paramPath: 'ip', count: 9, afterGuards: true }];
    const bulkhead = [{ resource: 'GET /setup', type: 'queue', maxConcurrent: 1, maxWaitMs: 1000 }];
    const { url, api, work, clock, stats } = await start({ rules: { paramFlow, bulkhead } });
    const first = open(`${url}/setup`);
    await until(() => work.count === 1);
    const refused = open(`${url}/setup`);
    await until(() => stats('GET /setup').queued === 1);
    clock.advance(600);
    const admitted = open(`${url}/setup`);
    await until(() => stats('GET /setup').queued === 2);

    clock.advance(400);
    first.leave();
    work.finish();
    await until(() => work.count === 1);
    work.finish();
    await until(() => (api.events.next({ data: 'hello' }), api.events.observed));

    expect((await refused.response).statusCode).toBe(503);
    expect(await admitted.response).toMatchObject({ statusCode: 200, headers: { ratelimit: expect.any(String) } });
  });
});

it.each(['kill', 'destroy'])('outlives an HTTP/2 client that leaves by %s with replies unread', async (how) => {
  const bulkhead = [{ resource: 'GET /large', type: 'queue', maxConcurrent: 2 }];
  const { url, stats } = await serve('fastify over HTTP/2', [Api], { providers: [Work], rules: { bulkhead } });
  const program = `
    const session = require('node:http2').connect('${url}').on('error', () => {});
    for (let n = 0; n < 6; n++) session.request({ ':path': '/large' }).on('error', () => {});
    process.on('message', () => session.destroy());`;
  const client = spawn(process.execPath, ['-e', program], { stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  try {
    await until(() => stats('GET /large').queued === 4);

    if (how === 'kill') client.kill('SIGKILL');
    else client.send('leave');

    await until(() => stats('GET /large').active + stats('GET /large').queued === 0);
    expect((await openHttp2(`${url}/large`).response).statusCode).toBe(200);
  } finally {
    client.kill('SIGKILL');
  }
});

describe.each(ADAPTERS)('pipelined requests on %s', (adapter) => {
  it('free their slots when their connection closes', async () => {
    const { app, url, stats } = await serve(adapter, [Api], { providers: [Work] });
    const work = app.get(Work);
    const socket = connect(Number(new URL(url).port), '127.0.0.1');
    socket.write('GET /many HTTP/1.1\r\nHost: x\r\n\r\n' + 'GET /quick HTTP/1.1\r\nHost: x\r\n\r\n'.repeat(20));
    await until(() => stats('GET /quick').passed === 20);
    socket.destroy();
    await until(() => stats('GET /many').overdue === 1);
    work.finish();
    await until(() => stats('GET /quick').active + stats('*').active === 0);
  });
});

it("frees the slot of a request that Fastify's inject made", async () => {
  const { app, stats } = await serve('fastify', [Api], { providers: [Work] });
  expect((await app.inject({ url: '/quick' })).statusCode).toBe(200);
  await until(() => stats('GET /quick').succeeded === 1);
});
