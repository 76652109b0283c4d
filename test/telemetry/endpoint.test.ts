import { Controller, Get, Inject, Injectable, Module, SetMetadata, VersioningType } from '@nestjs/common';
import { APP_GUARD, APP_INTERCEPTOR } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { PROMETHEUS_CONTENT_TYPE, SentinelPrometheusModule } from 'nestjs-sentinel/prometheus';
import { map } from 'rxjs';
import { isLocalClient } from '../../lib/telemetry/prometheus/local-client.js';
import { ADAPTERS, serve, statuses } from '../e2e/http-app.js';
import { seriesOf } from './scrape.js';

@Controller()
class Api {
  @Get('hello') hello() {
    return 'hello';
  }
}

describe.each(ADAPTERS)('/metrics on %s', (adapter) => {
  const start = (options?, more = {}) =>
    serve(adapter, [Api], { imports: [SentinelPrometheusModule.forRoot(options)], ...more });

  it('serves the text, and does not count itself', async () => {
    const { http, errors } = await start();
    await http.get('/hello');
    await http.head('/metrics').expect(200);
    const { text, headers } = await http.get('/metrics').expect(200).expect('Cache-Control', 'no-store');
    expect(headers['content-type'].split('; ').sort()).toEqual(PROMETHEUS_CONTENT_TYPE.split('; ').sort());
    expect(seriesOf(text)).toMatchObject({
      'sentinel_calls_total{resource="GET /hello",outcome="succeeded"}': 1,
      'sentinel_calls_total{resource="*",outcome="succeeded"}': 1,
      sentinel_event_loop_delay_seconds: 0,
    });
    expect(text).not.toContain('/metrics');
    expect(errors).toEqual([]);
  });

  it('serves a large text whole, to scrapes that overlap', async () => {
    const { http, sentinel } = await start();
    for (let index = 0; index < 2000; index++) sentinel.entry(`é${index}`).exit();
    for (const { text } of await Promise.all([http.get('/metrics'), http.get('/metrics')])) {
      expect(Object.keys(seriesOf(text)).filter((id) => /^sentinel_overdue_calls\{resource="é/.test(id))).toHaveLength(
        2000,
      );
    }
  });

  it('is never shed or limited', async () => {
    const rules = { system: [{ qps: 0 }], flow: [{ resource: '*', count: 0 }] };
    const { http } = await start({}, { rules, http: { defaultRules: { flow: { count: 0 } } } });
    await http.get('/hello').expect(503);
    await http.get('/metrics').expect(200, /^sentinel_refusals_total\{kind="system"\} 1$/m);
  });

  it.each([
    [{ type: VersioningType.URI }, [], '/api/ops/stats'],
    [{ type: VersioningType.URI }, ['ops/stats'], '/ops/stats'],
    [{ type: VersioningType.HEADER, header: 'X-Version' }, [], '/api/ops/stats'],
  ])('takes the global prefix unless excluded, and no version (%#)', async (versioning, exclude, path) => {
    const setUp = (app) =>
      app.setGlobalPrefix('api', { exclude }).enableVersioning({ ...versioning, defaultVersion: '1' });
    const { http } = await start(
      { path: '/ops/stats' },
      { setUp: (app) => void setUp(app), rules: { system: [{ qps: 0 }] } },
    );
    await http.get(path).expect(200, /^sentinel_shedding 0$/m);
  });

  it('is not wrapped by an interceptor', async () => {
    const wrap = { intercept: (_context, next) => next.handle().pipe(map((data) => ({ data }))) };
    const { http, errors } = await start({}, { providers: [{ provide: APP_INTERCEPTOR, useValue: wrap }] });
    await http.get('/hello').expect({ data: 'hello' });
    await http.get('/metrics').expect(200, /^# HELP/).expect('Content-Type', /^text\/plain/);
    expect(errors).toEqual([]);
  });

  it('by default refuses what a proxy has forwarded', async () => {
    const { http } = await start({ token: undefined }, { trustProxy: true });
    await http.get('/metrics').set('X-Forwarded-For', '10.0.0.1').expect(403, /Without a token/);
    await http.get('/metrics').set('Forwarded', 'for=192.0.2.1').expect(403);
  });

  it('with a token asks for it, from wherever the request comes', async () => {
    const { http } = await start({ token: 'a-long-enough-s3cret' });
    await http.get('/metrics?token=a-long-enough-s3cret').expect(401).expect('WWW-Authenticate', 'Bearer');
    const headers = [
      'Bearer a-long-enough-s3cre',
      'Bearer ',
      'a-long-enough-s3cret',
      'Bearer a-long-enough-s3cret',
      'bearer a-long-enough-s3cret',
    ];
    const send = (call) => http.get('/metrics').set({ Authorization: headers[call], 'X-Forwarded-For': '192.0.2.1' });
    expect(await statuses(5, send)).toEqual([401, 401, 401, 200, 200]);
  });

  it("is behind the app's global guard, unless marked as that guard wants", async () => {
    const guard = { canActivate: (context) => Reflect.getMetadata('isPublic', context.getHandler()) === true };
    const providers = [{ provide: APP_GUARD, useValue: guard }];
    await (await start({}, { providers })).http.get('/metrics').expect(403);
    const { http } = await start(
      { token: 'a-long-enough-s3cret', decorators: [SetMetadata('isPublic', true)] },
      { providers },
    );
    await http.get('/metrics').expect(401);
    await http.get('/metrics').set('Authorization', 'Bearer a-long-enough-s3cret').expect(200);
  });

  it('takes a guard with dependencies', async () => {
    @Module({ providers: [{ provide: 'role', useValue: 'ops' }], exports: ['role'] })
    class Roles {}
    @Injectable()
    class Ops {
      constructor(@Inject('role') private readonly role) {}
      canActivate(context) {
        return context.switchToHttp().getRequest().headers['x-role'] === this.role;
      }
    }
    const { http } = await start({ guard: Ops, imports: [Roles] });
    await http.get('/metrics').expect(403);
    await http.get('/metrics').set('X-Role', 'ops').expect(200);
  });
});

it.each([
  [['127.0.0.1', '::1', '::ffff:127.0.0.1'], true],
  [['8.8.8.8', '10.1.2.3', '::ffff:172.17.0.1', 'fd00::1', 'fe80::1%eth0', '2600::1', undefined], false],
])('takes %j for local: %p', (addresses, isLocal) => {
  for (const remoteAddress of addresses)
    expect(isLocalClient({ headers: {}, socket: { remoteAddress } })).toBe(isLocal);
});

it.each([
  [{ token: '' }, /token must be text/],
  [{ token: 'from a file\n' }, /token must be text/],
  [{ token: 'secret' }, /at least 16/],
  [{ path: 7 }, /path is 7/],
  [{ guard: null }, /Invalid guard/],
  [{ tokn: 'x' }, /Did you mean "token"/],
])('refuses the options %j', (options, message) => {
  expect(() => SentinelPrometheusModule.forRoot(options)).toThrow(message);
});

it('takes HTTP/1.0 for a proxy that adds no header', () => {
  expect(isLocalClient({ headers: {}, httpVersion: '1.0', socket: { remoteAddress: '::1' } })).toBe(false);
});

it('does not start without forRoot', async () => {
  await expect(Test.createTestingModule({ imports: [SentinelPrometheusModule] }).compile()).rejects.toThrow(
    'without forRoot()',
  );
});
