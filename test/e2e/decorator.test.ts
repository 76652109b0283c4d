import { afterEach, describe, expect, it, jest } from '@jest/globals';
import {
  Catch,
  Controller,
  Get,
  HttpException,
  Inject,
  Injectable,
  Module,
  Query,
  SetMetadata,
  UseFilters,
  UseGuards,
} from '@nestjs/common';
import { APP_FILTER, HttpAdapterHost, Reflector } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import { Test } from '@nestjs/testing';
import { BlockException, Sentinel, SentinelModule, SentinelResource } from 'nestjs-sentinel';
import { ManualClock } from 'nestjs-sentinel/testing';
import request from 'supertest';

const oneAMinute = { flow: { count: 1, statIntervalMs: 60_000 } };
const oneASecond = { flow: { count: 1, controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 2000 } };
const breaker = { degrade: { grade: 'error-count', count: 5, timeWindow: 10 } };

@Injectable()
class Stock {
  @SentinelResource({ value: 'secret.stock', rules: oneAMinute })
  async read() {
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

@Injectable()
class RoleGuard {
  constructor(private readonly reflector: Reflector) {}
  canActivate(context) {
    return context.switchToHttp().getRequest().query.role === this.reflector.get('role', context.getHandler());
  }
}

@Module({ providers: [Stock], exports: [Stock] })
class StockModule {
  constructor(private readonly stock: Stock) {}
  configure(consumer) {
    consumer.apply((_request, _response, next) => this.stock.read().then(() => next())).forRoutes('checked');
  }
}

function filterFor(...types) {
  @Catch(...types)
  class Filter {
    @Inject(HttpAdapterHost) host;
    catch(error, host) {
      const status = error instanceof HttpException ? error.getStatus() : 200;
      const response = host.switchToHttp().getResponse();
      // Fastify's middleware has Node's own response, which the adapter of Nest 12.0 cannot answer.
      if (response.status) this.host.httpAdapter.reply(response, { filtered: true }, status);
      else response.writeHead(status, { 'content-type': 'application/json' }).end('{"filtered":true}');
    }
  }
  return Filter;
}

@Controller()
class Shop {
  constructor(private readonly stock: Stock) {}

  @Get('stock') read() {
    return this.stock.read();
  }
  @Get('guarded') @UseGuards(StockGuard) guarded() {}
  @Get('checked') checked() {}
  @Get('filtered') @UseFilters(filterFor(BlockException)) filtered() {
    return this.stock.read();
  }
  @Get('broken') @SentinelResource({ rules: breaker }) async broken() {
    throw new Error('down');
  }
  @Get('paced')
  @SentinelResource({ value: 'paced', rules: oneASecond })
  async paced() {}

  @SentinelResource({ rules: oneAMinute }) @Get('above') @UseGuards(RoleGuard) @SetMetadata('role', 'admin') above() {}
  @Get('between') @UseGuards(RoleGuard) @SentinelResource({ rules: oneAMinute }) @SetMetadata('role', 'admin') mid() {}
  @Get('below') @UseGuards(RoleGuard) @SetMetadata('role', 'admin') @SentinelResource({ rules: oneAMinute }) below() {}
}

describe.each([ExpressAdapter, FastifyAdapter])('%p', (Adapter) => {
  const apps = [];
  afterEach(() => Promise.all(apps.splice(0).map((app) => app.close())));

  async function serve(providers = [], controllers = [Shop]) {
    const clock = new ManualClock(0);
    const imports = [SentinelModule.forRoot({ clock }), StockModule];
    const module = await Test.createTestingModule({ imports, controllers, providers }).compile();
    const logger = { log() {}, warn() {}, error: jest.fn() };
    const app = module.createNestApplication(new Adapter(), { logger });
    apps.push(app);
    await app.listen(0, '127.0.0.1');
    const url = await app.getUrl();
    return { app, clock, logger, get: (path) => request(url).get(path) };
  }
  const catchAll = { provide: APP_FILTER, useClass: filterFor() };

  // https://github.com/alibaba/Sentinel/issues/1161
  it('answers an unhandled refusal with its status and Retry-After, and gives nothing else away', async () => {
    const { get, clock, logger } = await serve();
    await get('/stock').expect(200);
    clock.advance(20_500);
    const refused = await get('/stock').expect(503).expect('Retry-After', '40');
    expect(refused.body.statusCode).toBe(503);
    expect(refused.text).not.toMatch(/secret|count/);
    expect(logger.error).not.toHaveBeenCalled();

    clock.advance(40_000);
    expect((await get('/stock').expect(200)).headers['retry-after']).toBeUndefined();
  });

  it.each([
    ['a catch-all filter', '/stock', [catchAll]],
    ['a catch-all filter, when a guard is refused', '/guarded', [catchAll]],
    ['a catch-all filter, when middleware is refused', '/checked', [catchAll]],
    ["a route's @Catch(BlockException)", '/filtered', []],
  ])('keeps both under %s', async (_, path, providers) => {
    const { get } = await serve(providers);
    await get(path).expect(200);
    await get(path).expect(503, { filtered: true }).expect('Retry-After', /^6[01]$/);
  });

  // https://github.com/alibaba/Sentinel/issues/2461
  it('opens the breaker though a filter turns failures into 200s', async () => {
    const { get } = await serve([catchAll]);
    expect((await get('/broken').expect(200)).headers['retry-after']).toBeUndefined();
    for (let call = 1; call < 10; call++) await get('/broken');
    await get('/broken').expect(503).expect('Retry-After', '10');
  });

  // https://github.com/nestjs/nest/issues/1180
  it.each(['/above', '/between', '/below'])('routes, guards and limits %s the other decorators', async (path) => {
    const { get } = await serve();
    await get(path).expect(403);
    await get(`${path}?role=admin`).expect(200);
    await get(`${path}?role=admin`).expect(429);
  });

  it('serves a request that is waiting its turn when the app begins to close', async () => {
    let closing;
    const closingStarted = new Promise((resolve) => (closing = resolve));
    const { app, get, clock } = await serve([{ provide: 'hook', useValue: { beforeApplicationShutdown: closing } }]);
    const sentinel = app.get(Sentinel);
    await get('/paced').expect(200);
    const waiting = get('/paced').then(({ status }) => status);
    while (sentinel.stats('paced').queued === 0) await new Promise(setImmediate);

    const close = jest.spyOn(sentinel, 'close');
    const closed = apps.pop().close();
    await closingStarted;
    await new Promise(setImmediate);
    clock.advance(1000);
    expect(await waiting).toBe(200);
    await closed;
    expect(close).toHaveBeenCalledTimes(1);
  });

  // https://github.com/nestjs/swagger/issues/217
  it('leaves the OpenAPI document as it was', async () => {
    async function documentWith(decorator) {
      @Controller()
      class Search {
        @decorator @Get('a') above(@Query('term') _term: string) {}
        @Get('b') @decorator below(@Query('page') _page: number) {}
      }
      return SwaggerModule.createDocument((await serve([], [Search])).app, new DocumentBuilder().build());
    }
    const document = await documentWith(SentinelResource());
    expect(document.paths['/a'].get).toMatchObject({ operationId: 'Search_above', parameters: [{ name: 'term' }] });
    expect(document).toEqual(await documentWith(() => {}));
  });
});
