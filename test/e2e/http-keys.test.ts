import { describe, expect, it, jest } from '@jest/globals';
import { Controller, Get, Injectable, Post, UseGuards } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { SentinelResource, SkipSentinel } from 'nestjs-sentinel';
import { engineOf } from '../../lib/core/engine.js';
import { ADAPTERS, perKey, perMinute, serve, statuses } from './http-app.js';

@Injectable()
class Stock {
  @SentinelResource('stock') async read() {
    return true;
  }
}

@Injectable()
class StockGuard {
  constructor(private readonly stock: Stock) {}
  canActivate() {
    return this.stock.read();
  }
}

@Controller()
class Api {
  constructor(private readonly stock: Stock) {}
  @Post('do/:id') act() {}
  @Post('stock') async read() {
    await new Promise(setImmediate);
    return this.stock.read();
  }
  @Get('skipped') @SkipSentinel() skipped() {
    return this.stock.read();
  }
  @Post('guarded') @UseGuards(StockGuard) guarded() {}
}

const resource = 'POST /do/:id';
const signIn = {
  canActivate(context) {
    const request = context.switchToHttp().getRequest();
    request.user = { name: request.headers['x-user'] };
    return true;
  },
};
const origin = (request) => request.user.name;

describe.each(ADAPTERS)('request keys on %s', (adapter) => {
  async function start(options) {
    const served = await serve(adapter, [Api], {
      providers: [Stock, { provide: APP_GUARD, useValue: signIn }],
      ...options,
    });
    const from = (address) => served.http.post('/do/1').set('X-Forwarded-For', address);
    const as = (user, path = '/do/1') => served.http.post(path).set(user ? { 'X-User': user } : {});
    return { ...served, from, as };
  }

  // https://github.com/nestjs/throttler/issues/427
  it('tells clients apart behind a trusted proxy, and otherwise says once that it cannot', async () => {
    const rules = { paramFlow: [perKey('ip', 2, { resource })] };
    const trusted = await start({ rules, trustProxy: true });
    expect(await statuses(6, (call) => trusted.from(`192.0.2.${call % 2}`))).toEqual([201, 201, 201, 201, 429, 429]);
    expect(trusted.warnings).toEqual([]);
    const direct = await start({ rules });
    expect(await statuses(3, (call) => direct.from(`192.0.2.${call}`))).toEqual([201, 201, 429]);
    expect(direct.warnings).toEqual([expect.stringContaining('no proxy is trusted')]);
  });

  it.each([
    ['192.0.2.1', '::ffff:192.0.2.1', '::ffff:192.0.2.2'],
    ['::FFFF:c000:201', '192.0.2.1:5000', '192.0.2.2'],
    ['2001:db8::1', '2001:DB8:0:0:ffff::9', '2001:db8:0:1::1'],
    ['2001:db8::/64', '[2001:db8::7]:443', 'unknown'],
  ])('takes %s and %s for one client, and %s for another', async (one, same, other) => {
    const { from, sentinel } = await start({ rules: { paramFlow: [perKey('ip', 1, { resource })] }, trustProxy: true });
    expect(await statuses(3, (call) => from([one, same, other][call]))).toEqual([201, 429, 201]);
    await sentinel.reset(resource, one);
    expect(await statuses(2, (call) => from([same, other][call]))).toEqual([201, 429]);
    sentinel.rules.paramFlow.set(resource, [perKey('ip', 0, { paramFlowItemList: [{ object: one, count: 9 }] })]);
    expect(await statuses(2, (call) => from([same, other][call]))).toEqual([201, 429]);
    sentinel.rules.paramFlow.set(resource, [perKey('ip', 0, { when: { paramPath: 'ip', notIn: [one] } })]);
    expect(await statuses(2, (call) => from([same, other][call]))).toEqual([201, 429]);
  });

  it.each([
    ['headers.X-Api-Key', (http, key) => http.post('/do/1').set('x-api-key', key)],
    ['params.id', (http, key) => http.post(`/do/${key}`)],
    ['query.team', (http, key) => http.post(`/do/1?team=${key}`)],
    ['body.team.id', (http, key) => http.post('/do/1').send({ team: { id: key } })],
    ['user.name', (http, key) => http.post('/do/1').set('x-user', key)],
  ])('limits by %s', async (path, send) => {
    const { http } = await start({ rules: { paramFlow: [perKey(path, 1, { resource })] } });
    expect(await statuses(3, (call) => send(http, 'aab'[call]))).toEqual([201, 429, 201]);
  });

  it('asks a key function once a request, in all stages and services', async () => {
    const account = jest.fn((request) => request.body.email.toLowerCase());
    const paramFlow = [
      perKey('keys.account', 1, { resource: 'POST /stock' }),
      perKey('keys.account', 9, { resource: '*', afterGuards: true }),
      perKey('keys.account', 9, { resource: 'stock' }),
    ];
    const { http } = await start({ http: { keys: { account } }, rules: { paramFlow } });
    const logIn = (call) => http.post('/stock').send({ email: ['Bob@x', 'bob@x', 'eve@x'][call] });
    expect(await statuses(3, logIn)).toEqual([201, 429, 201]);
    expect(account).toHaveBeenCalledTimes(3);
  });

  it.each([
    [(request) => request.nothing.here, /threw/],
    [async () => Promise.reject(new Error('late')), /threw.*late/],
    [() => ({}), /type "object"/],
  ])('fails a request whose key or origin cannot be had (%#)', async (broken, message) => {
    const rules = { paramFlow: [perKey('keys.broken', 9, { resource })] };
    for (const options of [{ http: { keys: { broken } }, rules }, { http: { origin: broken } }]) {
      const { as, errors, stats } = await start(options);
      await as('a').expect(500);
      expect(String(errors[0])).toMatch(/http\.(keys\.broken|origin)/);
      expect(String(errors[0])).toMatch(message);
      expect(stats(resource).passed).toBe(0);
    }
  });

  it('advertises the allowance that is nearest its end, and no name or key', async () => {
    const paramFlow = [
      perKey('ip', 3, { resource: '*', durationInSec: 3600 }),
      perKey('user.name', 2, { resource, id: 'secret' }),
      perKey('ip', 9, { resource: 'stock' }),
    ];
    const { as, clock } = await start({ rules: { paramFlow } });
    await as('a').expect('RateLimit-Policy', '"2-in-60s";q=2;w=60').expect('RateLimit', '"2-in-60s";r=1;t=60');
    clock.advance(20_500);
    await as('a').expect(201).expect('RateLimit', '"2-in-60s";r=0;t=40');
    const refused = await as('a').expect(429).expect('RateLimit', '"2-in-60s";r=0;t=40').expect('Retry-After', '3580');
    expect(JSON.stringify([refused.headers, refused.body])).not.toMatch(/secret|user|\/do|127/);
    await as('b', '/stock').expect(429).expect('RateLimit', '"3-in-3600s";r=0;t=3580');
  });

  it('advertises a lock-out and a token bucket, unless told not to', async () => {
    const rules = { paramFlow: [perKey('ip', 1, { resource, burstCount: 1, blockForSec: 900 })] };
    const { as } = await start({ rules });
    await as('a').expect('RateLimit', '"1-in-60s";r=1;t=60');
    await as('a').expect(201);
    await as('a').expect('RateLimit', '"1-in-60s";r=0;t=900').expect('Retry-After', '900');
    const quiet = await start({ rules, http: { rateLimitHeaders: false } });
    expect((await quiet.as('a')).headers.ratelimit).toBeUndefined();
  });

  // https://github.com/nestjs/throttler/issues/1483
  // https://github.com/alibaba/Sentinel/issues/3408
  it('limits and lists callers by their origin, and follows a live change', async () => {
    const limits = (count) => [{ count, limitApp: 'other' }, { count: 100, limitApp: 'partner' }];
    const { as, sentinel } = await start({ http: { origin } });
    const served = async (user) => (await statuses(10, () => as(user))).filter((status) => status === 201).length;
    sentinel.rules.flow.set(resource, limits(2));
    expect([await served('visitor'), await served('partner')]).toEqual([2, 10]);
    sentinel.rules.flow.set(resource, limits(5));
    expect(await served('visitor')).toBe(3);
    sentinel.rules.authority.set(resource, [{ strategy: 'allow', limitApp: 'billing' }]);
    expect(await statuses(3, (call) => as(['billing', 'bill', undefined][call]))).toEqual([201, 403, 403]);
  });

  it('carries origin, entrance and request to services, only while a rule needs them', async () => {
    const rules = { paramFlow: [perKey('ip', 99, { resource: '*' })] };
    const { as, http, sentinel } = await start({ http: { origin }, rules });
    await as('a', '/stock').expect(201);
    expect(engineOf(sentinel).contextSource).toBeUndefined();

    sentinel.rules.load({ authority: [{ resource: 'stock', strategy: 'deny', limitApp: 'eve' }] });
    expect(await statuses(2, (call) => as(['eve', 'bob'][call], '/stock'))).toEqual([403, 201]);

    const chain = perMinute(0, { resource: 'stock', strategy: 'chain', refResource: 'POST /stock' });
    sentinel.rules.load({ authority: [], flow: [chain] });
    await as('a', '/stock').expect(503);
    await http.get('/skipped').expect(200);

    sentinel.rules.load({ flow: [], paramFlow: [perKey('body.id', 1, { resource: 'stock' })] });
    const send = (call) => http.post(['/stock', '/guarded', '/guarded'][call]).send({ id: 'aab'[call] });
    expect(await statuses(3, send)).toEqual([201, 429, 201]);

    sentinel.rules.load({ paramFlow: [] });
    await as('a', '/stock').expect(201);
    expect(engineOf(sentinel).contextSource).toBeUndefined();
  });

  it('warns of an origin rule on a service while nothing names callers', async () => {
    const { warnings } = await start({
      rules: { authority: [{ resource: 'stock', strategy: 'deny', limitApp: 'eve' }] },
    });
    expect(warnings).toEqual([expect.stringMatching(/"stock".*http\.origin/)]);
  });
});
