import { APP_GUARD } from '@nestjs/core';
import { optionsFor } from '../../docs/recipes/api-keys.js';
import { EventsController } from '../../docs/recipes/categories.js';
import { RunsController } from '../../docs/recipes/quota.js';
import { Controller, Get } from '@nestjs/common';
import { ADAPTERS, serve, statuses } from '../e2e/http-app.js';

/** Takes the user from a header, and adds `more` to the request. */
const signIn = (more = {}) => ({
  provide: APP_GUARD,
  useValue: {
    canActivate(context) {
      const request = context.switchToHttp().getRequest();
      return Boolean(Object.assign(request, { user: JSON.parse(request.headers['x-user']) }, more));
    },
  },
});
const as = (user) => ({ 'x-user': JSON.stringify(user) });

@Controller()
class Api {
  @Get('bookings') bookings() {}
  @Get('slots') slots() {}
}

describe.each(ADAPTERS)('limits from data on %s', (adapter) => {
  it("gives each environment its own limit for each category, and charges a route's cost", async () => {
    const environments = { perMinute: async (id, category) => ({ 'small trigger': 5 })[`${id} ${category}`] };
    const { http } = await serve(adapter, [EventsController], { providers: [signIn({ environments })] });
    const [small, other] = [as({ environmentId: 'small' }), as({ environmentId: 'other' })];

    await http.post('/events/bulk').set(small).send([1, 2, 3]).expect(201).expect('RateLimit', /"5-in-60s";r=2/);

    expect(await statuses(3, () => http.post('/events').set(small))).toEqual([201, 201, 429]);
    await http.get('/workflows').set(small).expect('RateLimit', /"60-in-60s";r=59/);
    await http.post('/events').set(other).expect('RateLimit', /"60-in-60s";r=59/);
  });

  it('gives each API key its own limit, interval and lock-out, over all routes', async () => {
    const limitsOf = async (key) => (key === 'tight' ? { limit: 2, intervalMs: 1000, blockMs: 30_000 } : undefined);
    const { http, clock } = await serve(adapter, [Api], { ...optionsFor({ limitsOf }), providers: [signIn()] });
    const call = (index = 0) => http.get(index % 2 ? '/slots' : '/bookings').set(as({ apiKey: 'tight' }));

    expect(await statuses(3, call)).toEqual([200, 200, 429]);
    clock.advance(10_000);
    await call(1).expect(429).expect('Retry-After', '20');
    clock.advance(20_000);
    await call().expect(200);
    await http.get('/slots').set(as({ apiKey: 'usual' })).expect('RateLimit', /"120-in-60s";r=119/);
  });

  it('shows what is left of a monthly quota, which resets at midnight in Paris', async () => {
    const { http, clock } = await serve(adapter, [RunsController], { providers: [signIn()] });
    const user = as({ workspaceId: 'w', runsPerMonth: 2 });
    const resetAt = Date.parse('1970-02-01T00:00+01:00');

    expect(await statuses(3, () => http.post('/runs').set(user))).toEqual([201, 201, 402]);
    await http.get('/runs/usage').set(user).expect({ used: 2, limit: 2, resetAt });
    clock.advance(resetAt);
    await http.post('/runs').set(user).expect({ left: 1 });
  });
});
