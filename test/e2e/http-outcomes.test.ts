import { describe, expect, it } from '@jest/globals';
import { Catch, Controller, Get, Inject, Injectable, Param, Post, UseInterceptors } from '@nestjs/common';
import { APP_FILTER, HttpAdapterHost } from '@nestjs/core';
import { ExecutionContextHost } from '@nestjs/core/helpers/execution-context-host.js';
import { FileInterceptor } from '@nestjs/platform-express';
import { SentinelInterceptor, SentinelResource, SentinelRoute, SentinelSignal, SkipSentinel } from 'nestjs-sentinel';
import { lastValueFrom, of } from 'rxjs';
import { patch } from '../../lib/nest/compat/patch.js';
import { ADAPTERS, open, perKey, perMinute, serve, statuses, until, Work } from './http-app.js';

class SoldOut extends Error {
  constructor(readonly answer: number) {
    super('sold out');
  }
}

@Catch(SoldOut)
class Answer {
  @Inject(HttpAdapterHost) host;
  catch(error, host) {
    this.host.httpAdapter.reply(host.switchToHttp().getResponse(), {}, error.answer);
  }
}

@Injectable()
class Prices {
  waiting = 0;

  /** Like most HTTP clients, it throws an error of its own when its signal aborts. */
  @SentinelResource('prices')
  async read(options: { signal: AbortSignal }) {
    this.waiting++;
    await new Promise((_resolve, reject) =>
      options.signal.addEventListener('abort', () => reject(new Error('canceled'))),
    );
  }
}

@Controller()
class Shop {
  constructor(
    private readonly prices: Prices,
    private readonly work: Work,
  ) {}

  @Get('order/:answer') order(@Param('answer') answer) {
    throw new SoldOut(Number(answer));
  }
  @Get('ignored') @SentinelRoute({ exceptionsToIgnore: [SoldOut] }) ignored() {
    throw new SoldOut(500);
  }
  @Get('traced') @SentinelRoute({ isFailure: () => true }) traced() {
    throw new SoldOut(409);
  }
  @Get('soft') @SentinelRoute({ isFailedResult: ({ ok }) => !ok }) soft() {
    return { ok: false };
  }
  @Get('prices') read(@SentinelSignal() signal: AbortSignal) {
    return this.prices.read({ signal });
  }
  @Get('slow') slow() {
    return this.work.start();
  }
  @Get('health') @SkipSentinel() health() {}
}

const providers = [Prices, Work, { provide: APP_FILTER, useClass: Answer }];

describe.each(ADAPTERS)('what a request counts as, on %s', (adapter) => {
  it.each([
    ['/order/409', 'GET /order/:answer', 409, 'succeeded'],
    ['/order/200', 'GET /order/:answer', 200, 'failed'],
    ['/order/429', 'GET /order/:answer', 429, 'failed'],
    ['/ignored', 'GET /ignored', 500, 'succeeded'],
    ['/traced', 'GET /traced', 409, 'failed'],
    ['/soft', 'GET /soft', 200, 'failed'],
  ])('%s on %s is answered with %d, and has %s', async (path, name, status, outcome) => {
    const { http, stats } = await serve(adapter, [Shop], { providers });

    await http.get(path).expect(status);

    await until(() => stats(name).active === 0);
    expect([stats(name), stats('*')]).toMatchObject([{ [outcome]: 1 }, { [outcome]: 1 }]);
  });

  it("follows the module's exceptionsToIgnore, in routes and services", async () => {
    const { http, stats, sentinel } = await serve(adapter, [Shop], { providers, exceptionsToIgnore: [SoldOut] });

    await http.get('/order/500').expect(500);
    sentinel.entry('stock').exit(new SoldOut(500));

    expect([stats('GET /order/:answer').failed, stats('stock').failed]).toEqual([0, 0]);
  });

  it("never holds a client's leaving against a service that was handed its signal", async () => {
    const { app, url, stats } = await serve(adapter, [Shop], { providers });
    const client = open(`${url}/prices`);
    await until(() => app.get(Prices).waiting === 1);

    client.leave();

    await until(() => stats('prices').active === 0);
    expect(stats('prices')).toMatchObject({ failed: 0, succeeded: 0, cancelled: 1 });
  });

  it('takes no latency sample, and no token, from a request that * refuses', async () => {
    const rules = { bulkhead: [{ resource: '*', maxConcurrent: 1 }] };
    const { app, http, clock, stats } = await serve(adapter, [Shop], { providers, rules });
    const admitted = http.get('/slow').then();
    await until(() => app.get(Work).count === 1);

    await statuses(9, () => http.get('/slow').expect(503));
    clock.advance(300);
    app.get(Work).finish();
    await admitted;

    expect(stats('GET /slow')).toMatchObject({ passed: 1, cancelled: 0 });
    expect(stats('GET /slow').latencyMs.p50).toBeGreaterThan(280);
    expect(stats('*').blocked).toBe(9);
  });

  it.each(['', 'api'])('counts unknown URLs against *, with the prefix %j', async (prefix) => {
    const rules = { paramFlow: [perKey('ip', 2, { resource: '*' })] };
    const { http } = await serve(adapter, [Shop], { providers, rules, setUp: (app) => app.setGlobalPrefix(prefix) });
    const paths = ['/nothing', '/api/nothing', '/nothing'];

    const unknown = await statuses(3, (call) => http.get(paths[call]));

    expect(unknown).toEqual([404, 404, 429]);
    await http.get(prefix ? '/api/health' : '/health').expect(200);
  });

  it('tells the clients of one NAT64 gateway apart', async () => {
    const rules = { paramFlow: [perKey('ip', 1, { resource: '*' })] };
    const { http } = await serve(adapter, [Shop], { providers, rules, trustProxy: true });
    const addresses = ['64:ff9b::192.0.2.1', '64:ff9b::192.0.2.2', '192.0.2.1'];

    const got = await statuses(3, (call) => http.get('/soft').set('x-forwarded-for', addresses[call]));

    expect(got).toEqual([200, 200, 429]);
  });
});

it.each([
  ['body.account', {}],
  ['keys.account', { account: (request) => request.body.account }],
  ['keys.account', { account: { read: (request) => request.file.originalname, stage: 'afterInterceptors' } }],
])('reads %s of a multipart form once an interceptor has parsed it: %#', async (path, keys) => {
  @Controller()
  class Uploads {
    @Post('upload')
    @UseInterceptors(FileInterceptor('file'))
    @SentinelRoute({ rules: { paramFlow: perKey(path, 2) } })
    put() {}
  }
  const { http, stats } = await serve('express', [Uploads], { http: { keys } });
  const upload = (account) => http.post('/upload').field('account', account).attach('file', Buffer.from('x'), account);

  const got = await statuses(5, (call) => upload('aaabc'[call]));

  expect(got).toEqual([201, 201, 429, 201, 201]);
  expect(stats('POST /upload')).toMatchObject({ passed: 4, blocked: 1, failed: 0 });
});

it('applies the rules through SentinelInterceptor to a call that has met no guard', async () => {
  @Controller()
  @UseInterceptors(SentinelInterceptor)
  class Orders {
    @Get('orders') list() {}
  }
  const { app } = await serve('express', [Orders], { rules: { flow: [perMinute(1, { resource: 'GET /orders' })] } });
  const call = () => {
    const response = { headersSent: true, writableEnded: true, writableFinished: true };
    const context = new ExecutionContextHost([{ headers: {} }, response], Orders, Orders.prototype.list);
    return lastValueFrom(app.get(SentinelInterceptor).intercept(context, { handle: () => of('served') }));
  };

  await expect(call()).resolves.toBe('served');
  await expect(call()).rejects.toMatchObject({ kind: 'flow' });
});

it.each([
  [{}, 'it has no Consumer.intercept'],
  [{ intercept: (_options) => {} }, 'its Consumer.intercept has changed'],
])("refuses to boot if a method of Nest's is not what it was, and names the version: %#", (owner, reason) => {
  const install = () => patch({ owner, label: 'Consumer.intercept', parameters: 6 }, (original) => original);

  expect(install).toThrow(new RegExp(`on Nest \\d+\\.\\d+\\.\\d+: ${reason}`));
});
