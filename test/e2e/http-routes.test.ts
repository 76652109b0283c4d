import { describe, expect, it } from '@jest/globals';
import {
  All,
  Catch,
  Controller,
  Get,
  Inject,
  Injectable,
  Module,
  NotFoundException,
  Post,
  Scope,
  UnauthorizedException,
  UseInterceptors,
  Version,
  VersioningType,
} from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, HttpAdapterHost, RouterModule } from '@nestjs/core';
import { SentinelInterceptor, SentinelResource, SentinelRoute, SkipSentinel } from 'nestjs-sentinel';
import { ADAPTERS, perKey, perMinute, serve, statuses, until } from './http-app.js';

@Controller('users')
class Users {
  @Get(':id') one() {}
  @Post(['', 'new']) create() {}
  @All(':id/any') any() {}
  @Get(':id/health') @SkipSentinel() health() {}
}

const denyAll = {
  provide: APP_GUARD,
  useValue: {
    canActivate() {
      throw new UnauthorizedException();
    },
  },
};

describe.each(ADAPTERS)('routes on %s', (adapter) => {
  it('names a route for its declaration, however it is asked for', async () => {
    const flow = ['GET /users/:id', 'POST /users', 'ALL /users/:id/any'].map((resource) => perMinute(2, { resource }));
    const { http, stats, warnings } = await serve(adapter, [Users], { rules: { flow } });
    expect(warnings).toEqual([]);
    await http.get('/users/1?page=2').expect(200);
    await http.head('/users/%32').expect(200);
    await http.get('/users/3').expect(429).expect('Retry-After', '60');
    expect(await statuses(3, (call) => http.post(call % 2 ? '/users/new' : '/users'))).toEqual([201, 201, 429]);
    expect(await statuses(3, (call) => http[['get', 'put', 'delete'][call]]('/users/1/any'))).toEqual([200, 200, 429]);
    expect(stats('GET /users/:id')).toMatchObject({ passed: 2, succeeded: 2, blocked: 1, active: 0 });
    expect(stats('*')).toMatchObject({ passed: 6, succeeded: 6, active: 0 });
  });

  it('includes the global prefix, the module path and the version', async () => {
    @Module({ controllers: [Users] })
    class Admin {}
    const { http, stats } = await serve(adapter, [], {
      imports: [Admin, RouterModule.register([{ path: 'admin', module: Admin }])],
      setUp: (app) =>
        app
          .setGlobalPrefix('api', { exclude: ['admin/users/:id/any'] })
          .enableVersioning({ type: VersioningType.URI, defaultVersion: '2' }),
    });
    await http.get('/api/v2/admin/users/1').expect(200);
    await http.get('/v2/admin/users/1/any').expect(200);
    expect(stats('GET /api/v2/admin/users/:id').passed).toBe(1);
    expect(stats('ALL /v2/admin/users/:id/any').passed).toBe(1);
  });

  it('keeps apart the versions that a header picks', async () => {
    @Controller('cats')
    class Cats {
      @Get() @Version('1') @SentinelRoute({ rules: { flow: { count: 0 } } }) old() {}
      @Get() @Version('2') current() {}
    }
    const setUp = (app) => app.enableVersioning({ type: VersioningType.HEADER, header: 'v' });
    const { http, stats } = await serve(adapter, [Cats], { setUp });
    await http.get('/cats').set('v', '1').expect(429);
    await http.get('/cats').set('v', '2').expect(200);
    expect(stats('GET /cats (v2)').passed).toBe(1);
  });

  it("gives each handler its class's rules, also inherited and request-scoped ones", async () => {
    class Base {
      @Get('a') a() {}
      @Get('b') @SentinelRoute({ rules: { flow: perMinute(2) } }) b() {}
    }
    @Controller({ path: 'scoped', scope: Scope.REQUEST })
    @SentinelRoute({ rules: { flow: perMinute(1) } })
    class Scoped extends Base {}
    @Controller('skipped')
    @SkipSentinel()
    class Skipped extends Base {}
    const { http, stats } = await serve(adapter, [Scoped, Skipped]);
    expect(await statuses(2, () => http.get('/scoped/a'))).toEqual([200, 429]);
    expect(await statuses(3, () => http.get('/scoped/b'))).toEqual([200, 200, 429]);
    expect(await statuses(3, () => http.get('/skipped/b'))).toEqual([200, 200, 429]);
    expect(await statuses(2, () => http.get('/skipped/a'))).toEqual([200, 200]);
    expect(stats('*').passed).toBe(5);
  });

  it.each([false, true])(
    'charges neither the route nor * when the other refuses (afterGuards: %p)',
    async (afterGuards) => {
      const flow = [
        perMinute(2, { resource: '*', afterGuards }),
        perMinute(1, { resource: 'GET /users/:id', afterGuards }),
      ];
      const { http, stats, sentinel } = await serve(adapter, [Users], {
        rules: { flow: [...flow, perMinute(2, { resource: 'POST /users', afterGuards })] },
      });
      expect(await statuses(3, () => http.get('/users/1'))).toEqual([200, 429, 429]);
      expect(await statuses(3, () => http.post('/users'))).toEqual([201, 429, 429]);
      await http.get('/users/1/health').expect(200);
      expect(stats('POST /users')).toMatchObject({ passed: 1, active: 0 });
      await sentinel.reset('*');
      expect(await statuses(2, () => http.post('/users'))).toEqual([201, 429]);
    },
  );

  // https://github.com/nestjs/throttler/issues/522
  it("counts requests that the app's own global guard rejects, unless told to go after it", async () => {
    const paramFlow = [
      perKey('ip', 5, { resource: 'POST /users' }),
      perKey('ip', 1, { resource: 'GET /users/:id', afterGuards: true }),
    ];
    const { http } = await serve(adapter, [Users], { providers: [denyAll], rules: { paramFlow } });
    expect(await statuses(10, () => http.post('/users'))).toEqual([...Array(5).fill(401), ...Array(5).fill(429)]);
    expect(await statuses(2, () => http.get('/users/1'))).toEqual([401, 401]);
  });

  it.each([false, true])('paces requests, and counts each once (afterGuards: %p)', async (afterGuards) => {
    const resource = 'GET /users/:id';
    const flow = [{ resource, count: 1, controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 1500, afterGuards }];
    const { http, clock, stats } = await serve(adapter, [Users], { rules: { flow } });
    await http.get('/users/1').expect(200);
    const waiting = http.get('/users/1').then(({ status }) => status);
    await until(() => stats(resource).queued === 1);
    await http.get('/users/1').expect(429);
    clock.advance(1000);
    expect(await waiting).toBe(200);
    expect(stats(resource)).toMatchObject({ passed: 2, blocked: 1, queued: 0, active: 0 });
  });

  it('only reports in a dry run, and follows the mode', async () => {
    const rules = { paramFlow: [perKey('ip', 1, { resource: 'POST /users' })] };
    const { http, stats, sentinel } = await serve(adapter, [Users], { mode: 'dry-run', rules });
    await http.post('/users').expect(201);
    expect((await http.post('/users').expect(201)).headers.ratelimit).toBeUndefined();
    expect(stats('POST /users')).toMatchObject({ passed: 2, wouldBlock: 1 });
    sentinel.mode = 'enforce';
    await http.post('/users').expect(429);
    sentinel.mode = 'off';
    await http.post('/users').expect(201);
  });

  it("opens a route's breaker though a filter turns failures into 200s, but not for 404s", async () => {
    @Catch()
    class Soothe {
      @Inject(HttpAdapterHost) host;
      catch(error, host) {
        this.host.httpAdapter.reply(host.switchToHttp().getResponse(), {}, error.kind ? error.status : 200);
      }
    }
    @Controller()
    @SentinelRoute({ rules: { degrade: { grade: 'error-count', count: 5, timeWindow: 10 } } })
    class Flaky {
      @Get('down') down() {
        throw new Error('down');
      }
      @Get('missing') missing() {
        throw new NotFoundException();
      }
    }
    const { http } = await serve(adapter, [Flaky], { providers: [{ provide: APP_FILTER, useClass: Soothe }] });
    expect((await statuses(10, () => http.get('/down'))).at(-1)).toBe(503);
    expect((await statuses(10, () => http.get('/missing'))).at(-1)).toBe(200);
  });

  it('counts once on each resource, with the interceptor added by hand or a decorated handler', async () => {
    @Controller()
    @UseInterceptors(SentinelInterceptor)
    class Twice {
      @Get('other') @SentinelResource('named') other() {}
      @Get('same')
      @SentinelResource({ value: 'GET /same', blockHandler: () => 'busy', rules: { paramFlow: perKey('ip', 2) } })
      same() {
        return 'served';
      }
    }
    const providers = [{ provide: APP_INTERCEPTOR, useClass: SentinelInterceptor }];
    const { http, stats } = await serve(adapter, [Twice], { providers });
    await http.get('/other').expect(200);
    for (const text of ['served', 'served', 'busy']) await http.get('/same').expect(200, text);
    expect(['GET /other', 'named', 'GET /same', '*'].map((name) => stats(name).passed)).toEqual([1, 1, 2, 4]);
  });

  it.each([
    [{ retry: [{ resource: 'POST /users' }] }, /cannot be repeated/],
    [{ retry: [{ resource: 'GET .*', regex: true }] }, /matches the route "GET \/users\/:id"/],
    [{ route: [{ resource: '*', targets: [{ name: 'a' }] }] }, /sent elsewhere/],
    [{ authority: [{ resource: 'POST /users', limitApp: 'a' }] }, /Set http\.origin/],
    [{ flow: [{ resource: '*', count: 1, limitApp: 'other' }] }, /Set http\.origin/],
    [{ paramFlow: [{ resource: 'POST /users', count: 1, paramIdx: 0 }] }, /no arguments/],
    [{ paramFlow: [perKey('keys.acount', 1, { resource: 'any' })] }, /Did you mean "account"/],
    [{ flow: [{ resource: '*', count: 1, when: { paramPath: 'ip', in: ['10.0.0.0/33'] } }] }, /no address or range/],
    [{ flow: [{ resource: 'POST /users/new', count: 1 }] }, /counts as "POST \/users"/],
    [{ flow: [{ resource: 'GET /users/:id/health', count: 1 }] }, /@SkipSentinel/],
  ])('refuses %j at boot and later', async (rules, message) => {
    const http = { keys: { account: () => 'a' } };
    await expect(serve(adapter, [Users], { http, rules })).rejects.toThrow(message);
    const { sentinel } = await serve(adapter, [Users], { http });
    expect(() => sentinel.rules.load(rules)).toThrow(message);
    expect(sentinel.rules.effective()).toEqual([]);
  });

  it('stops the boot for a route decorator on a service, or a misspelt option', async () => {
    @Injectable()
    class Service {
      @SentinelRoute({ priority: 'low' }) work() {}
    }
    await expect(serve(adapter, [], { providers: [Service] })).rejects.toThrow(/Service\.work handles no request/);
    await expect(serve(adapter, [], { http: { orgin() {} } })).rejects.toThrow(/Did you mean "origin"/);
    expect(() => SentinelRoute({ priority: 'high' })).toThrow(/low, normal, critical/);
  });
});
