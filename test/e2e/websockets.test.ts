import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import { Catch, Inject, UseFilters, UseGuards } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { IoAdapter } from '@nestjs/platform-socket.io';
import { WsAdapter } from '@nestjs/platform-ws';
import { SubscribeMessage, WebSocketGateway, WsException } from '@nestjs/websockets';
import { BlockException, SentinelRoute, SentinelSignal, SkipSentinel } from 'nestjs-sentinel';
import { concat, NEVER, of } from 'rxjs';
import { io } from 'socket.io-client';
import { WebSocket } from 'ws';
import { afterTest, build, ONE_A_SECOND, until, Work } from '../fixtures/transports/app.js';
import { behavesAsATransport, publicRefusal } from '../fixtures/transports/contract.js';

const slowGuard = {
  letPass: undefined,
  canActivate: () => new Promise((resolve) => (slowGuard.letPass = resolve)),
};

const signIn = {
  canActivate(context) {
    const ws = context.switchToWs();
    ws.getClient().user = { name: ws.getData().id };
    return ws.getData().id !== '';
  },
};

@Catch(BlockException)
class Busy {
  catch(error, host) {
    host.switchToWs().getClient().emit('reply', `busy for ${error.retryAfterMs} ms`);
  }
}

@WebSocketGateway()
class Shop {
  constructor(@Inject(Work) private readonly work) {}

  handleDisconnect() {
    this.work.hasLostClient = true;
  }

  async reply(body) {
    return { event: 'reply', data: await this.work.run(body) };
  }

  @SubscribeMessage('plain')
  plain(_client, body) {
    return this.reply(body);
  }

  @SubscribeMessage('declared')
  @SentinelRoute(ONE_A_SECOND)
  declared(_client, body) {
    return this.reply(body);
  }

  @SkipSentinel()
  @SubscribeMessage('skipped')
  skipped(_client, body) {
    return this.reply(body);
  }

  @SubscribeMessage('signedIn')
  @UseGuards(signIn)
  signedIn(_client, body) {
    return this.reply(body);
  }

  @SubscribeMessage('guarded')
  @UseGuards(slowGuard)
  guarded(_client, body) {
    return this.reply(body);
  }

  @SubscribeMessage('watch')
  watch() {
    return concat(of({ event: 'reply', data: 'first' }), NEVER);
  }

  @SubscribeMessage('wait')
  async wait(@SentinelSignal() signal) {
    this.work.signal = signal;
    await this.work.run({});
  }

  @SubscribeMessage('reject')
  reject(_client, error) {
    throw new WsException(error);
  }
}

@WebSocketGateway({ namespace: 'admin' })
@UseFilters(Busy)
class Admin {
  @SubscribeMessage('plain')
  plain() {
    return 'acknowledged';
  }
}

const settle = (resolve, event, data) => resolve(event === 'reply' ? data : { error: data });

const adapters = {
  'socket.io': {
    Adapter: IoAdapter,
    send(url, event, body, extraHeaders, resolve) {
      const socket = io(url, { transports: ['websocket'], forceNew: true, reconnection: false, extraHeaders });
      return socket.onAny((name, data) => settle(resolve, name, data)).emit(event, body, resolve);
    },
  },
  ws: {
    // Nest 11 only emits an exception on the server's own socket, so its client would hear nothing.
    Adapter: class extends WsAdapter {
      bindClientDisconnect(client, callback) {
        client.on('exception', (data) => client.send(JSON.stringify({ event: 'exception', data })));
        super.bindClientDisconnect(client, callback);
      }
    },
    send(url, event, data, headers, resolve) {
      const socket = new WebSocket(url, { headers });
      void once(socket, 'open').then(() => socket.send(JSON.stringify({ event, data })));
      return socket.on('message', (text) => settle(resolve, JSON.parse(text).event, JSON.parse(text).data));
    },
  },
};

const starter = ({ Adapter, send }) => async (options, providers = []) => {
  const create = (module, nest) => NestFactory.create(module, nest);
  const built = await build(create, { providers: [Shop, ...providers] }, options);
  await built.app.useWebSocketAdapter(new Adapter(built.app)).listen(0, '127.0.0.1');
  const url = await built.app.getUrl();
  const sockets = [];
  const hangUp = () => sockets.forEach((socket) => socket.close());
  afterTest(hangUp);
  const call = (event, body, headers, namespace = '') =>
    new Promise((resolve) => sockets.push(send(url + namespace, event, body, headers, resolve)));
  return { ...built, call, hangUp };
};

function refusal(status, retryAfterMs, pattern = expect.any(String)) {
  return { status: 'error', ...publicRefusal(status, retryAfterMs), cause: { pattern } };
}

describe.each(Object.keys(adapters))('a gateway on %s', (kind) => {
  const start = starter(adapters[kind]);
  behavesAsATransport({ start, refusal, nameOf: (event) => `WS ${event}` });

  it('says which event was refused', async () => {
    const { call } = await start({ rules: { flow: [{ resource: 'WS plain', count: 0 }] } });
    expect(await call('plain', {})).toEqual({ error: refusal(429, undefined, 'plain') });
  });

  it("holds only a stream's own slot, until the client leaves", async () => {
    const { call, hangUp, sentinel } = await start({ rules: { system: [{ maxThread: 1 }] } });
    expect(await call('watch', {})).toBe('first');
    expect(await call('plain', { id: 'a' })).toEqual({ id: 'a' });
    expect(sentinel.stats('WS watch').active).toBe(1);
    hangUp();
    await until(() => sentinel.stats('WS watch').active === 0);
  });

  it('aborts the signal of a client that has left, and keeps its slot until the handler ends', async () => {
    const { call, hangUp, work, sentinel, errors } = await start();
    work.hold();
    void call('wait', {});
    await until(() => work.calls === 1);
    hangUp();
    await until(() => work.signal.aborted);
    expect(sentinel.stats('WS wait').active).toBe(1);
    work.open();
    await until(() => sentinel.stats('WS wait').active + sentinel.stats('*').active === 0);
    expect([sentinel.stats('WS wait').failed, errors]).toEqual([0, []]);
  });

  it('handles the last message of a client that leaves while a guard is at work', async () => {
    const { call, hangUp, work, sentinel } = await start();
    slowGuard.letPass = undefined;
    void call('guarded', { id: 'a' });
    await until(() => slowGuard.letPass);
    hangUp();
    await until(() => work.hasLostClient);

    slowGuard.letPass(true);

    await until(() => work.calls === 1 && sentinel.stats('WS guarded').active === 0);
    expect(sentinel.stats('WS guarded').passed).toBe(1);
  });

  it("does not count a caller's mistake as a failure", async () => {
    const { call, sentinel } = await start();
    for (const statusCode of [404, 500]) await call('reject', { statusCode });
    expect(sentinel.stats('WS reject')).toMatchObject({ succeeded: 1, failed: 1 });
  });
});

it("names an event with its namespace, and lets the gateway's filter answer", async () => {
  const rules = { flow: [{ resource: 'WS /admin plain', count: 1 }] };
  const { call } = await starter(adapters['socket.io'])({ rules }, [Admin]);
  expect(await call('plain', {}, {}, '/admin')).toBe('acknowledged');
  expect(await call('plain', {}, {}, '/admin')).toBe('busy for 1000 ms');
  expect(await call('plain', { id: 'a' })).toEqual({ id: 'a' });
});
