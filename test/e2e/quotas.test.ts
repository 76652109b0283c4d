import { Readable } from 'node:stream';
import { Controller, Get, Injectable, Post, Query, Sse, StreamableFile } from '@nestjs/common';
import { Sentinel, SentinelEntry, SentinelResource, SentinelRoute, SkipSentinel, type Entry } from 'nestjs-sentinel';
import { finalize, Observable, of } from 'rxjs';
import { as, authentication, tally } from '../recipes/users.js';
import { ADAPTERS, perKey, perMinute, serve, statuses } from './http-app.js';

const COSTS = { negative: -1, nan: NaN, text: '5', missing: undefined, endless: Infinity };

@Injectable()
class Service {
  runs = 0;

  @SentinelResource({ value: 'priced', cost: (name) => COSTS[name], fallback: () => 'rescued' })
  async priced(_name) {
    this.runs++;
  }

  @SentinelResource('lines')
  async *lines() {
    yield 'line';
  }

  @SentinelResource('plain')
  async plain() {}
}

@Controller()
class Api {
  constructor(
    private readonly service: Service,
    private readonly sentinel: Sentinel,
  ) {}

  @Get('a') a() {
    this.service.runs++;
  }
  @Get('b') b() {}
  @Get('plain') plain() {
    return this.service.plain();
  }
  @Get('priced') priced(@Query('cost') cost) {
    return this.service.priced(cost);
  }
  @Post('file') file() {
    return new StreamableFile(Readable.from(this.service.lines()));
  }
  @Get('routed') routed() {
    return this.sentinel.route('pay', (target) => target);
  }

  @Sse('events')
  @SentinelResource({ value: 'events', cost: () => 10 })
  events(@SentinelEntry() entry: Entry, @Query('used') used): Observable<unknown> {
    return of({ data: used }).pipe(finalize(() => entry.settle(Number(used))));
  }
}

describe.each(ADAPTERS)('quotas on %s', (adapter) => {
  const start = (options) => serve(adapter, [Api], { providers: [Service, authentication], ...options });

  describe('bad input', () => {
    it.each(Object.keys(COSTS))('fails a call whose cost is %s, with no run, fallback or refund', async (cost) => {
      const { http, app, errors, sentinel } = await start({ rules: { flow: [perMinute(1, { resource: 'priced' })] } });
      sentinel.entry('priced').exit();
      await http.get('/priced').query({ cost }).expect(500);
      expect(String(errors[0])).toMatch(/The cost of a call to "priced" is .*, but must be a number, 0 or more/);
      expect(app.get(Service).runs).toBe(0);
      expect(() => sentinel.entry('priced')).toThrow('Too many calls');
    });

    const key = { paramPath: 'keys.broken' };
    it.each([
      ['a key that may be missing', { paramFlow: [perKey('keys.broken', 9, { resource: '*', onMissing: 'skip' })] }],
      ['a condition', { flow: [{ resource: 'GET /a', count: 9, when: { ...key, in: ['x'] } }] }],
      [
        'a queue',
        { bulkhead: [{ resource: 'GET /a', type: 'queue', maxConcurrent: 1, maxConcurrentPerKey: 1, ...key }] },
      ],
    ])('fails a request when the function behind %s throws', async (_, rules) => {
      const keys = { broken: (request) => request.nothing.id };
      const { http, app, errors, stats } = await start({ rules, http: { keys } });
      await http.get('/a').expect(500);
      expect(String(errors[0])).toMatch(/http\.keys\.broken threw/);
      expect([app.get(Service).runs, stats('GET /a').active]).toEqual([0, 0]);
    });
  });

  describe('the wait that a client is told', () => {
    const second = (resource, more = {}) => perKey('ip', 1, { resource, durationInSec: 1, ...more });
    it.each([
      ['`*`, which was never asked', [second('GET /plain'), perKey('ip', 1, { resource: '*' })]],
      [
        'a stage whose last token it spent',
        [second('GET /plain', { afterGuards: true }), perKey('ip', 2, { resource: '*' })],
      ],
      ['the route, when a service refuses', [second('plain'), perKey('user.tenantId', 2, { resource: 'GET /plain' })]],
    ])('also covers %s', async (_, paramFlow) => {
      const { http, clock } = await start({ rules: { paramFlow } });
      const call = () => http.get('/plain').set(as('acme'));
      await call().expect(200);
      const { body } = await call().expect(429).expect('Retry-After', /^6[01]$/);
      clock.advance(body.retryAfterMs);
      await call().expect(200);
    });
  });

  describe("a service's view of the request", () => {
    it('reaches the key and the condition of a route rule, each by itself', async () => {
      const targets = [{ name: 'old' }, { name: 'new' }];
      const { http, sentinel } = await start({
        rules: { route: [{ resource: 'pay', targets, paramPath: 'user.tenantId' }] },
      });
      const target = async (tenant, plan?) => (await http.get('/routed').set(as(tenant, plan))).text;
      const seen = new Set();
      for (let call = 0; call < 20; call++) seen.add(await target('acme'));
      expect(seen.size).toBe(1);

      const routes = [{ when: { paramPath: 'user.plan', in: ['beta'] }, targets: [targets[1]] }];
      sentinel.rules.route.set('pay', [{ targets: [targets[0]], routes }]);
      expect([await target('acme', 'beta'), await target('acme', 'free')]).toEqual(['new', 'old']);
    });

    it.each([
      ['user', { paramFlow: [perKey('user.tenantId', 1, { resource: 'lines' })] }],
      ['origin', { flow: [perMinute(1, { resource: 'lines', limitApp: 'acme' })] }],
    ])('gives its %s to a generator that only the response reads', async (_, rules) => {
      const { http, stats } = await start({ rules, http: { origin: (request) => request.user?.tenantId } });
      await statuses(2, () => http.post('/file').set(as('acme')).send({ some: 'body' }));
      expect(stats('lines')).toMatchObject({ passed: 1, blocked: 1 });
    });
  });

  it('lets an event stream handler settle its own cost', async () => {
    const { http, stats } = await start({ rules: { flow: [perMinute(20, { resource: 'events' })] } });

    await statuses(5, () => http.get('/events?used=3'));

    expect(stats('events')).toMatchObject({ passed: 4, blocked: 1 });
  });

  it('sends the X-RateLimit headers instead, if told to', async () => {
    const paramFlow = [perKey('ip', 2, { resource: '*', durationInSec: 1 })];
    const { http } = await start({ rules: { paramFlow }, http: { rateLimitHeaders: 'legacy' } });
    const { headers } = await http.get('/a');
    expect(Object.entries(headers).filter(([name]) => name.includes('ratelimit'))).toEqual([
      ['x-ratelimit-limit', '2'],
      ['x-ratelimit-remaining', '1'],
      ['x-ratelimit-reset', '1'],
    ]);
  });

  describe('http.defaultRules', () => {
    @Controller()
    class Overrides {
      @Get('looser') @SentinelRoute({ rules: { paramFlow: perKey('ip', 4) } }) looser() {}
      @Get('free') @SentinelRoute({ rules: { paramFlow: [] } }) free() {}
      @Get('other') @SentinelRoute({ rules: { bulkhead: { maxConcurrent: 1 } } }) other() {}
      @Get('skipped') @SkipSentinel() skipped() {}
      @Get('named') @SentinelResource('GET /named') async named() {}
    }

    @Controller('quiet')
    @SkipSentinel()
    class Quiet {
      @Get('loud') @SentinelRoute({}) loud() {}
    }

    const defaultRules = { paramFlow: perKey('ip', 2) };
    const passes = async (http, path, headers = {}) => tally(await statuses(5, () => http.get(path).set(headers)))[200];

    it('limit each route apart, unless it has rules of that kind or is skipped', async () => {
      const { http, sentinel } = await serve(adapter, [Api, Overrides, Quiet], {
        providers: [Service],
        http: { defaultRules },
      });
      const expected = { a: 2, b: 2, looser: 4, free: 5, other: 2, skipped: 5, named: 2, 'quiet/loud': 2 };
      for (const [path, count] of Object.entries(expected))
        expect([path, await passes(http, `/${path}`)]).toEqual([path, count]);
      sentinel.rules.paramFlow.set('GET /a', [perKey('ip', 3)]);
      expect(await passes(http, '/a')).toBe(1);
    });

    it('can skip the requests that a function picks', async () => {
      const keys = { skip: (request) => /bot/i.test(request.headers['user-agent'] ?? '') };
      const paramFlow = perKey('ip', 2, { when: { paramPath: 'keys.skip', notIn: [true] } });
      const { http } = await start({ http: { keys, defaultRules: { paramFlow } } });
      expect([await passes(http, '/a', { 'User-Agent': 'Bot' }), await passes(http, '/a')]).toEqual([5, 2]);
    });

    it.each([
      [{ paramFlow: { paramPath: 'ip', limit: 5 } }, /http\.defaultRules[^]*Use count/],
      [{ retry: { maxAttempts: 2 } }, /cannot be repeated/],
      [[], /http\.defaultRules/],
    ])('stop the boot if they are %j', async (bad, message) => {
      await expect(start({ http: { defaultRules: bad } })).rejects.toThrow(message);
    });
  });
});
