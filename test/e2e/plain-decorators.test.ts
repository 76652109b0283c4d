import { Controller, Get, HttpCode, Injectable, Post, UnauthorizedException, UseGuards } from '@nestjs/common';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { Bulkhead, CircuitBreaker, Fallback, RateLimit, Retry, Timeout } from 'nestjs-sentinel';
import { SentinelHealthIndicator, SentinelResource, SkipSentinel } from 'nestjs-sentinel';
import { firstValueFrom, Observable, of } from 'rxjs';
import { flush } from '../support/engine.js';
import { ADAPTERS, serve, statuses, until, Work } from './http-app.js';

const outcome = (call) => call.catch((error) => error.kind ?? error.message);
const outcomes = (times, call) => Promise.all(Array.from({ length: times }, () => outcome(call())));

async function start(service, options = {}) {
  const own = await serve('express', [], { providers: [service], ...options });
  return { ...own, service: own.app.get(service) };
}

describe.each(ADAPTERS)('plain decorators on handlers, on %s', (adapter) => {
  const nobody = { canActivate: () => Promise.reject(new UnauthorizedException()) };
  const work = new Work();

  @Controller()
  @RateLimit({ limit: 3, per: '1m' })
  class Api {
    @RateLimit({ limit: 2, per: '1m', blockFor: '15m' }) @Post('login') @UseGuards(nobody) login() {}
    @Get('class') ofClass() {
      return this.helper() + this.helper();
    }
    @Post('reset')
    @UseGuards(nobody)
    @RateLimit({ limit: (request) => request.user.limit, defaultLimit: 1, per: '1m' })
    reset() {}
    @Get('free') @RateLimit({ limit: Infinity, per: '1m' }) free() {}
    @Get('skip') @SkipSentinel() skip() {}
    @Get('staff') @RateLimit({ limit: 1, per: 500, skipIf: (request) => request.query.staff }) staff() {}
    @Get('plan') @RateLimit({ limit: 'query.limit', per: '1m' }) plan() {}
    @Get('slow') @Timeout('2s') @Bulkhead({ maxConcurrent: 1 }) slow() {
      return work.start();
    }
    helper() {
      return 'a';
    }
  }

  it('counts failed logins by address, and locks out', async () => {
    const { http, sentinel } = await serve(adapter, [Api]);

    expect(await statuses(3, () => http.post('/login'))).toEqual([401, 401, 429]);
    await http.post('/login').expect('Retry-After', '900');
    expect(sentinel.stats('POST /login').blocked).toBe(2);
  });

  it('counts a rejected request, which has no limit of its own, by the default', async () => {
    const { http } = await serve(adapter, [Api]);

    expect(await statuses(2, () => http.post('/reset'))).toEqual([401, 429]);
  });

  it("gives a class's limit to each handler that has none of its own, and not to a helper", async () => {
    const { http } = await serve(adapter, [Api], { http: { rateLimit: { limit: 1, per: '1m' } } });

    expect(await statuses(4, () => http.get('/class'))).toEqual([200, 200, 200, 429]);
    for (const path of ['/free', '/skip']) expect(await statuses(5, () => http.get(path))).not.toContain(429);
  });

  it('skips by a function, and tells a fraction of a second as a whole one', async () => {
    const { http } = await serve(adapter, [Api]);

    expect(await statuses(2, () => http.get('/staff?staff=1'))).toEqual([200, 200]);
    await http.get('/staff').expect('RateLimit-Policy', '"1-in-1s";q=1;w=1');
    await http.get('/staff').expect(429);
  });

  it.each(['', '?limit=-1', '?limit=NaN', '?limit='])('fails a request whose limit is bad: %j', async (query) => {
    const { http, errors } = await serve(adapter, [Api]);

    await http.get(`/plan${query}`).expect(500);

    expect(errors.join()).toContain('The limit of a call to "GET /plan", from "query.limit"');
  });

  it("puts a bulkhead and a timeout on the handler's route", async () => {
    const { http, clock } = await serve(adapter, [Api]);
    const first = http.get('/slow').then(({ status }) => status);
    await until(() => work.count === 1);

    await http.get('/slow').expect(503);
    clock.advance(2000);

    expect(await first).toBe(504);
    work.finish();
  });

  it('lets the rules of the app override a decorator, which keeps its counts', async () => {
    const { http, sentinel } = await serve(adapter, [Api]);
    await statuses(3, () => http.get('/class'));

    sentinel.rules.paramFlow.set('GET /class', [{ paramPath: 'ip', count: 4, durationInSec: 60 }]);

    expect(await statuses(2, () => http.get('/class'))).toEqual([200, 429]);
  });
});

describe('plain decorators on methods', () => {
  it('makes one resource of all on a method, in any order', async () => {
    let calls = 0;
    @Injectable()
    class Prices {
      @Fallback('listPrice')
      @SentinelResource('prices')
      @CircuitBreaker({ minimumCalls: 3 })
      @Retry({ backoff: (attempt) => `${attempt}s` })
      async price(_sku: string) {
        throw new Error(`failure ${++calls}`);
      }
      listPrice(sku, error) {
        return `${sku} ${error.message}`;
      }
    }
    const { service, clock, stats } = await start(Prices);

    const answer = service.price('x');
    for (const pauseMs of [1000, 2000]) await flush().then(() => clock.advance(pauseMs));

    expect(await answer).toBe('x failure 3');
    expect(stats('prices')).toMatchObject({ failed: 3, retries: 2, breaker: 'open' });
  });

  it('charges several limits all or none, and shares them by name', async () => {
    const tenant = { name: 'api', key: (id) => id };
    @Injectable()
    class Reports {
      @RateLimit({ ...tenant, limit: 2, per: '1m' })
      @RateLimit({ ...tenant, limit: async () => 3, resets: 'monthly' })
      async render(_id: string) {}
      @RateLimit({ ...tenant, limit: 3, resets: 'monthly' }) async send(_id: string) {}
    }
    const { service, sentinel } = await start(Reports);

    expect(await outcomes(4, () => service.render('a'))).toEqual([undefined, undefined, 'paramFlow', 'paramFlow']);

    expect(await sentinel.usage('api', 'a')).toEqual([
      { limit: 2, used: 2, remaining: 0, resetAt: 60_000 },
      { limit: 3, used: 2, remaining: 1, resetAt: Date.parse('1970-02-01') },
    ]);
    expect(await outcomes(2, () => service.send('a'))).toEqual([undefined, 'paramFlow']);
    await sentinel.reset('api', 'a');
    await service.send('a');
  });

  it.each([
    [() => Promise.reject(new Error('no database')), 'The function limit of @RateLimit on Api.strict threw'],
    [() => new Promise(() => {}), 'gave no answer in 5000 ms'],
    [() => undefined, 'is missing'],
    [() => ({ limit: 1 }), 'returned a value of type "object"'],
  ])('fails a call whose look-up fails, unless there is a default: %s', async (limit, message) => {
    @Injectable()
    class Api {
      @RateLimit({ limit, per: '1m' }) async strict() {}
      @RateLimit({ limit, per: '1m', defaultLimit: 1 }) async lenient() {}
    }
    const { service, clock } = await start(Api);

    const calls = Promise.all([outcome(service.strict()), outcomes(2, () => service.lenient())]);
    await flush().then(() => clock.advance(5000));

    expect(await calls).toEqual([expect.stringContaining(message), [undefined, 'paramFlow']]);
  });

  it('waits for a look-up before a stream starts', async () => {
    @Injectable()
    class Feed {
      @RateLimit({ limit: async () => 1, per: '1m' }) read(): Observable<number> {
        return of(1);
      }
    }
    const { service } = await start(Feed);

    expect(await outcomes(2, () => firstValueFrom(service.read()))).toEqual([1, 'paramFlow']);
  });

  it('counts a job by the values that it supplies, and reports one that supplies none', async () => {
    @Injectable()
    @RateLimit({ limit: 'user.limit', per: '1m', key: 'user.tenant' })
    class Mailer {
      async send() {}
    }
    const { service, sentinel, warnings } = await start(Mailer);

    const job = sentinel.withRequest({ user: { tenant: 'a', limit: 1 } }, () => outcomes(2, () => service.send()));
    await service.send();

    expect(await job).toEqual([undefined, 'paramFlow']);
    expect(warnings).toEqual([expect.stringContaining('"Mailer.send" was called outside any request')]);
  });

  it('queues by key', async () => {
    const work = new Work();
    @Injectable()
    class Exports {
      @Bulkhead({ maxConcurrent: 5, maxQueued: Infinity, maxWait: Infinity, key: (id) => id, maxConcurrentPerKey: 1 })
      async run(_id: string) {
        return work.start();
      }
    }
    const { service, stats } = await start(Exports);

    for (const id of 'aab') void outcome(service.run(id));

    expect(stats('Exports.run')).toMatchObject({ active: 2, queued: 1 });
  });

  it.each([
    [RateLimit({ limit: 1, per: '1 minute' }), '@RateLimit on Api.go: per is "1 minute"'],
    [RateLimit({ limit: 1, ttl: 5 }), '"ttl" is not an option'],
    [RateLimit({ limit: 1 }), 'give either per'],
    [RateLimit({ limit: 1, per: 1, key: 'usr.id' }), 'key is "usr.id"'],
    [RateLimit({ limit: 1, resets: 'daily', timeZone: 'Paris' }), 'must be a time zone'],
    [Bulkhead({ maxConcurrent: 1, maxWait: '1s' }), 'maxWait needs maxQueued'],
    [CircuitBreaker({ failureRate: 50 }), 'must be a number from 0 to 1'],
    [Timeout(0), 'the duration is 0'],
  ])('refuses a bad option in its own words: %#', (decorate, message) => {
    class Api {
      go() {}
    }

    expect(() => decorate(Api.prototype, 'go', { value: Api.prototype.go })).toThrow(message);
  });
});

describe('beside other packages', () => {
  it("shows a limited route's 429 and headers in Swagger's document, and keeps its usual response", async () => {
    @Controller()
    class Api {
      @Post('a') @RateLimit({ limit: 1, per: '1m' }) @HttpCode(202) limited() {}
      @Get('b') free() {}
    }
    let paths;
    const setUp = (app) => ({ paths } = SwaggerModule.createDocument(app, new DocumentBuilder().build()));

    await serve('express', [Api], { setUp });

    expect([paths['/a'].post, paths['/b'].get].map((it) => Object.keys(it.responses))).toEqual([
      ['202', '429'],
      ['200'],
    ]);
    expect(Object.keys(paths['/a'].post.responses[429].headers)).toEqual([
      'Retry-After',
      'RateLimit',
      'RateLimit-Policy',
    ]);
  });

  it('tells Terminus of a breaker and of shedding, and rejects a misspelt name', async () => {
    @Injectable()
    class Prices {
      @CircuitBreaker() async price() {}
    }
    const { app, sentinel } = await start(Prices, { imports: [TerminusModule.forRoot({ logger: false })] });
    const indicator = app.get(SentinelHealthIndicator);
    const check = () =>
      app.get(HealthCheckService).check([() => indicator.breaker('Prices.price'), () => indicator.shedding()]);

    expect((await check()).status).toBe('ok');
    sentinel.rules.degrade.force('Prices.price', 'open');
    await expect(check()).rejects.toMatchObject({ response: { error: { 'Prices.price': { breaker: 'open' } } } });
    expect(() => indicator.breaker('Prices.prise')).toThrow('Did you mean "Prices.price"');
    expect(() => indicator.store()).toThrow('There is no store');
  });
});
