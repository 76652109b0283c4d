import { Controller, Injectable, Post, UnauthorizedException } from '@nestjs/common';
import { APP_GUARD } from '@nestjs/core';
import { Sentinel } from 'nestjs-sentinel';
import { ADAPTERS, perKey, perMinute, serve, statuses, until } from './http-app.js';

const resource = 'POST /do';

@Controller()
class Api {
  constructor(private readonly sentinel: Sentinel) {}
  @Post('do') do() {
    return this.sentinel.run('inner', () => {});
  }
}

/** No name is a 401, 'guest' passes without a user, and 'banned' is known but forbidden. */
@Injectable()
class SignIn {
  asked = 0;
  constructor(private readonly sentinel: Sentinel) {}
  async canActivate(context) {
    this.asked++;
    const request = context.switchToHttp().getRequest();
    const id = request.headers['x-user'];
    await this.sentinel.run('lookup', () => {});
    if (id === undefined) throw new UnauthorizedException();
    if (id !== 'guest') request.user = request.headers.signedIn = (request.raw ?? request.res.locals).user = { id };
    return id !== 'banned';
  }
}

describe.each(ADAPTERS)('a key function that reads what a guard sets, on %s', (adapter) => {
  async function start(key, rules) {
    const providers = [SignIn, { provide: APP_GUARD, useExisting: SignIn }];
    const served = await serve(adapter, [Api], { providers, http: { keys: { key } }, rules });
    const as = (user) => served.http.post('/do').set(user ? { 'X-User': user } : {});
    return { ...served, as, send: (...users) => statuses(users.length, (call) => as(users[call])) };
  }
  const limit = (more = {}) => ({ paramFlow: [perKey('keys.key', 1, { resource, ...more })] });

  describe.each([
    (request) => request.user?.id,
    (request) => request.user.id,
    (request) => `${request.user?.id}`,
    (request) => request.user?.id ?? request.ip,
    (request) => ('user' in request ? request.user.id : 'nobody'),
    (request) => request.headers.signedIn?.id,
    async (request) => request.user?.id,
    (_request, context) => context.switchToHttp().getRequest().user?.id,
    adapter === 'fastify'
      ? (request) => request.raw.user?.id ?? request.ip
      : (request) => request.res.locals.user?.id ?? request.ip,
  ])('%s', (key) => {
    it.each([{}, { onMissing: 'skip' }, { resource: '*' }])('counts each user apart (%j)', async (more) => {
      const { send, as, warnings, errors } = await start(key, limit(more));

      const users = await send('a', 'b', 'a', 'b');
      const stranger = await send(undefined);
      const banned = await send('banned', 'banned');

      expect({ users, stranger, banned }).toEqual({ users: [201, 201, 429, 429], stranger: [401], banned: [403, 429] });
      await as('c').expect(201).expect('RateLimit', '"1-in-60s";r=0;t=60');
      await as('c').expect(429).expect('Retry-After', '60');
      expect([...warnings, ...errors]).toEqual([]);
    });
  });

  it('counts rejected requests under the key that they have, and under no shared one', async () => {
    const byAddress = await start((request) => request.user?.id ?? request.ip, limit());
    expect(await byAddress.send(undefined, undefined, 'a')).toEqual([401, 429, 201]);
    const byUser = await start((request) => request.user?.id, limit());
    expect(await byUser.send(undefined, undefined, 'guest', 'guest', undefined)).toEqual([401, 401, 201, 429, 401]);
  });

  it('leaves the other rules ahead of the guards, and charges each once', async () => {
    const paramFlow = [...limit({ count: 9 }).paramFlow, perKey('ip', 3, { resource })];
    const { send, app, stats } = await start((request) => request.user?.id, { paramFlow });
    expect(await send('a', undefined, 'a', 'a', undefined)).toEqual([201, 401, 201, 429, 429]);
    expect(app.get(SignIn).asked).toBe(3);
    expect(stats(resource)).toMatchObject({ passed: 2, blocked: 2 });
  });

  it.each([
    (request) => request.headers['x-user'].toLowerCase(),
    async (request) => request.headers['x-user'].toLowerCase(),
  ])('keeps a key that is declared to go ahead of the guards there, and its error too: %#', async (read) => {
    const { send, app } = await start({ read, stage: 'beforeGuards' }, limit());
    expect(await send('banned', 'banned', undefined)).toEqual([403, 429, 500]);
    expect(app.get(SignIn).asked).toBe(1);
  });

  it('decides a condition, for rejected requests too', async () => {
    const when = { paramPath: 'keys.key', notIn: ['pro'] };
    for (const rules of [
      { flow: [perMinute(2, { resource, when })] },
      { paramFlow: [perKey('ip', 2, { resource, when })] },
    ]) {
      const { send } = await start((request) => request.user.id, rules);
      expect(await send('pro', 'a', undefined, 'a', undefined, 'pro')).toEqual([201, 201, 401, 429, 429, 201]);
    }
  });

  it('gives a service the user, though the key was asked for before there was one', async () => {
    const paramFlow = [perKey('keys.key', 99, { resource: 'lookup' }), perKey('keys.key', 1, { resource: 'inner' })];
    const { send } = await start(async (request) => request.user?.id, { paramFlow });
    expect(await send('a', 'b', 'a')).toEqual([201, 201, 429]);
  });

  it('works in a dry run, and follows a change of the rules', async () => {
    const { send, stats, sentinel } = await start((request) => request.user?.id, limit({ dryRun: true }));
    expect(await send('a', 'b', 'a')).toEqual([201, 201, 201]);
    expect(stats(resource).wouldBlock).toBe(1);
    sentinel.rules.load(limit());
    expect(await send('c', 'c')).toEqual([201, 429]);
  });

  it('lets a request wait, ahead of the guards and after them', async () => {
    const paced = { controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 90_000 };
    const rules = { ...limit(paced), flow: [{ resource, count: 1, ...paced }] };
    const { send, stats, clock, app } = await start((request) => request.user?.id, rules);
    await send('a');
    const second = send('a');
    await until(() => stats(resource).queued === 1);
    clock.advance(1000);
    await until(() => app.get(SignIn).asked === 2 && stats(resource).queued === 1);
    clock.advance(59_000);
    expect(await second).toEqual([201]);
    expect(stats(resource)).toMatchObject({ passed: 2, active: 0 });
  });
});

it("tells users apart by a field that Fastify's decorateRequest has given a default", async () => {
  const signIn = {
    canActivate(context) {
      const request = context.switchToHttp().getRequest();
      request.userId = request.headers['x-user'];
      return true;
    },
  };
  const { http } = await serve('fastify', [Api], {
    providers: [{ provide: APP_GUARD, useValue: signIn }],
    setUp: (app) => void app.getHttpAdapter().getInstance().decorateRequest('userId', ''),
    http: { keys: { user: (request) => request.userId } },
    rules: { paramFlow: [perKey('keys.user', 1, { resource })] },
  });

  const got = await statuses(4, (call) => http.post('/do').set('x-user', 'abca'[call]));

  expect(got).toEqual([201, 201, 201, 429]);
});
