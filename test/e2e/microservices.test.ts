import { describe, expect, it } from '@jest/globals';
import { Catch, Controller, Get, Inject, Scope, UseGuards } from '@nestjs/common';
import { APP_FILTER, NestFactory } from '@nestjs/core';
import {
  BaseRpcExceptionFilter,
  ClientProxyFactory,
  EventPattern,
  MessagePattern,
  RpcException,
  Transport,
} from '@nestjs/microservices';
import { BlockException, SentinelRoute, SkipSentinel } from 'nestjs-sentinel';
import { firstValueFrom, lastValueFrom, of, toArray } from 'rxjs';
import { afterTest, build, freePort, ONE_A_SECOND, until, Work } from '../fixtures/transports/app.js';
import { behavesAsATransport, publicRefusal } from '../fixtures/transports/contract.js';
import { itSinceNest } from '../support/nest-version.js';

const signIn = {
  canActivate(context) {
    const rpc = context.switchToRpc();
    rpc.getContext().user = { name: rpc.getData().id };
    return rpc.getData().id !== '';
  },
};

@Controller()
class Shop {
  constructor(@Inject(Work) private readonly work) {}

  @MessagePattern('plain')
  plain(body) {
    return this.work.run(body);
  }

  @MessagePattern('declared')
  @SentinelRoute(ONE_A_SECOND)
  declared(body) {
    return this.work.run(body);
  }

  @SkipSentinel()
  @MessagePattern('skipped')
  skipped(body) {
    return this.work.run(body);
  }

  @MessagePattern('signedIn')
  @UseGuards(signIn)
  signedIn(body) {
    return this.work.run(body);
  }

  @MessagePattern({ role: 'shop', cmd: 'list' })
  list() {
    return of(1, 2, 3);
  }

  @MessagePattern('reject')
  reject(error) {
    throw new RpcException(error);
  }

  @EventPattern('paid')
  ship() {}

  @EventPattern('paid')
  thank() {}

  @EventPattern('viewed')
  @SentinelRoute({ priority: 'low' })
  viewed() {}

  @EventPattern(['created', 'imported'])
  created(body) {
    return this.work.run(body);
  }
}

@Controller({ scope: Scope.REQUEST })
class PerMessage {
  @MessagePattern('scoped')
  scoped(body) {
    return body;
  }
}

const hybrid = (hybridOptions) => async (module, nest, server) => {
  const app = await NestFactory.create(module, nest);
  app.connectMicroservice(server, hybridOptions);
  await app.startAllMicroservices();
  return app.init();
};

const apps = {
  async standalone(module, nest, server) {
    const app = await NestFactory.createMicroservice(module, { ...nest, ...server });
    await app.listen();
    return app;
  },
  hybrid: hybrid({}),
  'hybrid with inheritAppConfig': hybrid({ inheritAppConfig: true }),
};

const starter = (create) => async (options, providers) => {
  const server = { transport: Transport.TCP, options: { host: '127.0.0.1', port: await freePort() } };
  const metadata = { controllers: [Shop, PerMessage], providers };
  const built = await build((module, nest) => create(module, nest, server), metadata, options);
  const client = ClientProxyFactory.create(server);
  afterTest(() => client.close());
  const call = (pattern, body) => firstValueFrom(client.send(pattern, body)).catch((error) => ({ error }));
  return { ...built, server, client, call };
};

const refusal = (status, retryAfterMs) => ({ status: 'error', ...publicRefusal(status, retryAfterMs) });
const limit = (resource, count = 1) => ({ rules: { flow: [{ resource, count }] } });

describe.each(Object.keys(apps))('a TCP microservice, %s', (kind) => {
  const start = starter(apps[kind]);
  behavesAsATransport({ start, refusal, nameOf: (handler) => `MESSAGE ${handler}`, hasHeaders: false });

  it('lets events wait, and handles those that are left as it closes', async () => {
    const { app, client, work, clock, sentinel, errors } = await start(limit('EVENT created'));
    for (const pattern of ['created', 'created', 'imported']) client.emit(pattern, { id: 'a' });
    await until(() => sentinel.stats('EVENT created').queued === 2);

    clock.advance(1000);
    await until(() => work.calls === 2);
    await app.close();

    expect([work.calls, errors]).toEqual([3, []]);
  });

  it('limits a request-scoped controller', async () => {
    const { call } = await start(limit('MESSAGE scoped'));
    expect([await call('scoped', 1), await call('scoped', 2)]).toEqual([1, { error: refusal(429, 1000) }]);
  });
});

describe('a TCP microservice', () => {
  const start = starter(apps.standalone);

  it('names an object pattern by its sorted keys, and keeps every value of a stream', async () => {
    const { client, call } = await start(limit('MESSAGE {"cmd":"list","role":"shop"}'));
    expect(await lastValueFrom(client.send({ cmd: 'list', role: 'shop' }, {}).pipe(toArray()))).toEqual([1, 2, 3]);
    expect(await call({ role: 'shop', cmd: 'list' }, {})).toEqual({ error: refusal(429, 1000) });
  });

  it('holds no event to the rules for all requests, unless its handler has a priority', async () => {
    const rules = { flow: [{ resource: '*', count: 0 }], system: [{ qps: 0 }] };
    const { client, clock, sentinel } = await start({ rules });
    for (const pattern of ['viewed', 'paid']) client.emit(pattern, {});
    await until(() => sentinel.stats('EVENT paid').succeeded === 2);
    expect(sentinel.stats('EVENT viewed').passed).toBe(0);
    sentinel.rules.system.loadRules([]);
    clock.advance(1000);
    await until(() => sentinel.stats('EVENT viewed').succeeded === 1);
  });

  itSinceNest('12.3.3')("keys on the packet's metadata", async () => {
    const paramFlow = [{ resource: 'MESSAGE plain', paramPath: 'headers.X-Key', count: 1 }];
    const { server } = await start({ rules: { paramFlow } });
    const serializer = { serialize: (packet) => ({ ...packet, metadata: { 'X-Key': packet.data.id } }) };
    const client = ClientProxyFactory.create({ ...server, options: { ...server.options, serializer } });
    afterTest(() => client.close());
    const answers = [];
    for (const id of 'aba') answers.push(await firstValueFrom(client.send('plain', { id })).catch(({ code }) => code));
    expect(answers).toEqual([{ id: 'a' }, { id: 'b' }, 'TOO_MANY_REQUESTS']);
  });

  it('counts an event once for each of its handlers', async () => {
    const { client, sentinel } = await start(limit('EVENT paid', 3));
    client.emit('paid', {});
    client.emit('paid', {});
    await until(() => sentinel.stats('EVENT paid').queued > 0);
    expect(sentinel.stats('EVENT paid')).toMatchObject({ passed: 3, queued: 1 });
  });

  it.each([
    ['MESSAGE', 'plain'],
    ['EVENT', 'created'],
  ])('handles %s %s from a client that emits and leaves', async (kind, pattern) => {
    const { client, work, sentinel } = await start();
    await lastValueFrom(client.emit(pattern, {}));
    client.close();
    await until(() => sentinel.stats(`${kind} ${pattern}`).succeeded === 1);
    expect(work.calls).toBe(1);
  });

  it("does not count a caller's mistake as a failure", async () => {
    const { call, sentinel } = await start();
    for (const error of [{ statusCode: 404 }, { status: 400 }, { statusCode: 500 }]) await call('reject', error);
    expect(sentinel.stats('MESSAGE reject')).toMatchObject({ succeeded: 2, failed: 1 });
  });

  it("lets the app's filter answer", async () => {
    @Catch(BlockException)
    class Busy {
      catch(error) {
        return of(`busy for ${error.retryAfterMs} ms`);
      }
    }
    const { call } = await start({}, [{ provide: APP_FILTER, useClass: Busy }]);
    await call('declared', {});
    expect(await call('declared', {})).toBe('busy for 1000 ms');
  });

  it("keeps the code through a catch-all filter that extends Nest's", async () => {
    const seen = [];
    @Catch()
    class All extends BaseRpcExceptionFilter {
      catch(error, host) {
        seen.push(error.name);
        return super.catch(error, host);
      }
    }
    const { call } = await start(limit('MESSAGE plain', 0), [{ provide: APP_FILTER, useClass: All }]);
    expect([await call('plain', {}), seen]).toEqual([{ error: refusal(429) }, ['FlowException']]);
  });
});

it('names HTTP routes by their prefix, though a message arrived before it was set', async () => {
  @Controller()
  class Health {
    @Get('health') @SkipSentinel() health() {}
  }
  const server = { transport: Transport.TCP, options: { host: '127.0.0.1', port: await freePort() } };
  const client = ClientProxyFactory.create(server);
  afterTest(() => client.close());
  let url;
  const create = async (module, nest) => {
    const app = await NestFactory.create(module, nest);
    app.connectMicroservice(server);
    await app.startAllMicroservices();
    await firstValueFrom(client.send('plain', { id: 'a' }));
    await app.setGlobalPrefix('api').listen(0, '127.0.0.1');
    url = await app.getUrl();
    return app;
  };
  const { sentinel } = await build(create, { controllers: [Shop, Health] });

  sentinel.rules.system.loadRules([{ qps: 0 }]);

  expect((await fetch(`${url}/api/health`)).status).toBe(200);
  expect(sentinel.stats('MESSAGE plain').passed).toBe(1);
});
