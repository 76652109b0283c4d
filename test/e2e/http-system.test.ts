import { request as httpRequest } from 'node:http';
import { describe, expect, it, jest } from '@jest/globals';
import { Controller, Get, Injectable, Post } from '@nestjs/common';
import { SentinelResource, SentinelRoute, SkipSentinel } from 'nestjs-sentinel';
import { engineOf } from '../../lib/core/engine.js';
import { ADAPTERS, open, serve, statuses, until, Work } from './http-app.js';

@Injectable()
class Inner {
  @SentinelResource({ entryType: 'IN' }) async call() {}
}

@Controller()
class Api {
  constructor(
    private readonly work: Work,
    private readonly inner: Inner,
  ) {}
  @Get('status/secret') secret() {}
  @Get('status/:part') @SkipSentinel() status() {}
  @Post('status/:part') report() {}
  @Get('files/*') @SkipSentinel() files() {}
  @Get('pay') @SentinelRoute({ priority: 'critical' }) pay() {}
  @Get('ads') @SentinelRoute({ priority: 'low' }) ads() {}
  @Get('slow') slow() {
    return this.work.start();
  }
  @Get('nested') nested() {
    return this.inner.call();
  }
}

const SHED_ALL = { system: [{ qps: 0 }] };

describe.each(ADAPTERS)('the system stage on %s', (adapter) => {
  const start = (options) => serve(adapter, [Api], { providers: [Work, Inner], ...options });

  // https://github.com/nestjs/throttler/issues/1729
  it('sheds everything but the skipped routes', async () => {
    const { http } = await start({ rules: SHED_ALL, setUp: (app) => app.setGlobalPrefix('api') });
    await http.get('/api/status/db?full').expect(200);
    await http.head('/api/status/db').expect(200);
    await http.get('/api/files/a/b').expect(200);
    await http.get('/api/status/secret').expect(503, { statusCode: 503, message: 'Service Unavailable' });
    await http.post('/api/status/db').expect(503);
    await http.get('/nowhere').expect(503);
    expect([400, 503]).toContain((await http.get('/api/status/%E0%A4%A')).status);
  });

  it('answers before the body has come', async () => {
    const { url } = await start({ rules: SHED_ALL });
    const headers = { 'content-type': 'application/json', 'content-length': 1000 };
    const client = httpRequest(`${url}/status/db`, { method: 'POST', headers }).on('error', () => {});
    client.write('{');
    expect((await new Promise((resolve) => client.on('response', resolve))).statusCode).toBe(503);
    client.destroy();
  });

  it('sends the headers of enableCors, and Retry-After', async () => {
    const setUp = (app) => app.enableCors({ origin: 'https://shop.example' });
    const { http } = await start({ rules: { system: [{ qps: 1 }] }, setUp });
    await http.get('/pay').expect(200);
    await http
      .get('/pay')
      .expect(503)
      .expect('Access-Control-Allow-Origin', 'https://shop.example')
      .expect('Retry-After', '1');
    await http
      .options('/pay')
      .set({ Origin: 'https://shop.example', 'Access-Control-Request-Method': 'GET' })
      .expect(204);
  });

  it("shows system rules the route's priority", async () => {
    const { http, sentinel } = await start({ rules: { system: [{ qps: 99 }] } });
    const check = jest.spyOn(engineOf(sentinel).inbound.policies[0], 'check');
    for (const path of ['/ads', '/status/secret', '/pay']) await http.get(path).expect(200);
    expect(check.mock.calls.map(([attempt]) => attempt.context.priority)).toEqual(['low', 'normal', 'critical']);
  });

  it('counts a request as inbound once, whatever it calls', async () => {
    const { http } = await start({ rules: { system: [{ qps: 2 }] } });
    expect(await statuses(3, () => http.get('/nested'))).toEqual([200, 200, 503]);
  });

  it('counts a handler whose client has left, until it ends', async () => {
    const { app, url, http, stats } = await start({ rules: { system: [{ maxThread: 1 }] } });
    const client = open(`${url}/slow`);
    await until(() => app.get(Work).count === 1);
    client.leave();
    await until(() => stats('GET /slow').overdue === 1);
    await http.get('/pay').expect(503);
    app.get(Work).finish();
    expect(await statuses(3, (call) => http.get(['/nowhere', '/pay', '/pay'][call]))).toEqual([404, 200, 200]);
  });

  it('tells onBlocked of refusals at every stage, and survives its failure', async () => {
    const heard = [];
    const onBlocked = async (error, request) => {
      heard.push([error.kind, request.url]);
      throw new Error('broken');
    };
    const { http, sentinel, warnings, clock } = await start({
      http: { onBlocked },
      rules: {
        flow: [{ resource: 'GET /ads', count: 0 }, { resource: 'Inner.call', count: 0 }],
        bulkhead: [{ resource: 'GET /pay', maxConcurrent: 0 }],
      },
    });
    expect(await statuses(3, (call) => http.get(['/ads', '/pay', '/nested'][call]))).toEqual([429, 503, 429]);
    sentinel.rules.load(SHED_ALL);
    await http.get('/slow').expect(503);
    clock.advance(60_000);
    expect(heard).toEqual([
      ['flow', '/ads'],
      ['bulkhead', '/pay'],
      ['flow', '/nested'],
      ['system', '/slow'],
    ]);
    expect(warnings.filter((line) => !line.includes('Unsupported route path'))).toEqual([
      'http.onBlocked threw: broken',
    ]);
  });

  it('otherwise sums refusals into a line a minute', async () => {
    const { http, clock, warnings, sentinel } = await start({ rules: { flow: [{ resource: 'GET /ads', count: 0 }] } });
    warnings.length = 0;
    await statuses(3, () => http.get('/ads'));
    clock.advance(1000);
    sentinel.rules.load(SHED_ALL);
    await http.get('/ads');
    clock.advance(59_000);
    expect(warnings).toEqual(['Refused 3 requests: 3 by flow rules on "GET /ads".']);
    clock.advance(1000);
    expect(warnings[1]).toBe('Refused 1 request: 1 by system rules.');
  });
});
