import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { credentials, loadPackageDefinition, Metadata, status } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { describe, expect, it } from '@jest/globals';
import { Controller, Inject, UseGuards } from '@nestjs/common';
import { APP_FILTER, NestFactory } from '@nestjs/core';
import * as microservices from '@nestjs/microservices';
import { GrpcMethod, GrpcStreamCall, GrpcStreamMethod, RpcException, Transport } from '@nestjs/microservices';
import { SentinelRoute, SkipSentinel } from 'nestjs-sentinel';
import { concat, last, NEVER, of } from 'rxjs';
import { afterTest, build, freePort, ONE_A_SECOND, until, Work } from '../fixtures/transports/app.js';
import { behavesAsATransport, publicRefusal } from '../fixtures/transports/contract.js';
import { itSinceNest } from '../support/nest-version.js';

const protoPath = fileURLToPath(new URL('../fixtures/transports/shop.proto', import.meta.url));
const ShopClient = loadPackageDefinition(loadSync(protoPath)).shop.Shop;

const signIn = {
  canActivate(context) {
    const rpc = context.switchToRpc();
    rpc.getContext().user = { name: rpc.getData().id };
    return Boolean(rpc.getData().id);
  },
};

@Controller()
class Shop {
  constructor(@Inject(Work) private readonly work) {}

  @GrpcMethod()
  plain(body) {
    return this.work.run(body);
  }

  @GrpcMethod()
  @SentinelRoute(ONE_A_SECOND)
  declared(body) {
    return this.work.run(body);
  }

  @SkipSentinel()
  @GrpcMethod()
  skipped(body) {
    return this.work.run(body);
  }

  @GrpcMethod()
  @UseGuards(signIn)
  signedIn(body) {
    return this.work.run(body);
  }

  @GrpcMethod()
  reject({ id }) {
    throw new RpcException({ code: status[id], message: id });
  }

  @GrpcMethod()
  watch(body) {
    return concat(of(body), NEVER);
  }

  @GrpcStreamMethod()
  upload(orders) {
    return orders.pipe(last());
  }

  @GrpcStreamMethod()
  chat(orders) {
    return orders;
  }

  @GrpcStreamCall()
  rawUpload(call, callback) {
    let last;
    call.on('data', (order) => (last = order)).on('end', () => callback(null, last));
  }

  @GrpcStreamCall()
  rawChat(call) {
    call.on('data', (order) => call.write(order)).on('end', () => call.end());
  }
}

function refusal(httpStatus, retryAfterMs) {
  const names = { 403: 'PERMISSION_DENIED', 429: 'RESOURCE_EXHAUSTED', 503: 'UNAVAILABLE', 504: 'DEADLINE_EXCEEDED' };
  const details = publicRefusal(httpStatus).message;
  return { code: status[names[httpStatus]], details, pushback: retryAfterMs?.toString() };
}

const seen = ({ code, details, metadata }) => ({ code, details, pushback: metadata.get('grpc-retry-pushback-ms')[0] });

async function start(options, providers) {
  const url = `127.0.0.1:${await freePort()}`;
  const server = { transport: Transport.GRPC, options: { url, package: 'shop', protoPath } };
  const create = (module, nest) => NestFactory.createMicroservice(module, { ...nest, ...server });
  const built = await build(create, { controllers: [Shop], providers }, options);
  await built.app.listen();
  const client = new ShopClient(url, credentials.createInsecure(), { 'grpc.enable_http_proxy': 0 });
  afterTest(() => client.close());
  const call = (method, body, headers = {}) =>
    new Promise((resolve) => {
      const metadata = Metadata.fromHttp2Headers(headers);
      client[method](body, metadata, (error, reply) => resolve(error ? { error: seen(error) } : reply));
    });
  return { ...built, client, call };
}

const nameOf = (method) => `GRPC Shop/${method[0].toUpperCase()}${method.slice(1)}`;

/** Starts a call of any streaming kind with one order. `answer` is its first reply, or its error. */
function open(client, method, headers = {}) {
  const metadata = Metadata.fromHttp2Headers(headers);
  let stream;
  const answer = new Promise((resolve) => {
    const settle = (error, reply) => resolve(error ? { error: seen(error) } : reply);
    if (method === 'watch') stream = client.watch({ id: 'a' }, metadata);
    else stream = /chat/i.test(method) ? client[method](metadata) : client[method](metadata, settle);
    stream.on('data', resolve).on('error', settle);
    stream.write?.({ id: 'a' });
  });
  return { stream, answer, end: () => (stream.end ? stream.end() : stream.cancel()) };
}

describe('a gRPC service', () => {
  behavesAsATransport({ start, refusal, nameOf });

  it('never runs a call whose deadline has passed while it waited', async () => {
    const paced = { resource: nameOf('plain'), count: 1, controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 5000 };
    const { client, call, work, clock, sentinel } = await start({ rules: { flow: [paced] } });
    await call('plain', { id: 'a' });

    const error = await new Promise((resolve) => client.plain({ id: 'a' }, { deadline: Date.now() + 300 }, resolve));
    await until(() => sentinel.stats(paced.resource).queued === 0);
    clock.advance(5000);
    await call('plain', { id: 'a' });

    expect(error).toMatchObject({ code: status.DEADLINE_EXCEEDED });
    expect(work.calls).toBe(2);
  });

  describe.each(['watch', 'upload', 'chat', 'rawUpload', 'rawChat'])('the stream %s', (method) => {
    const resource = nameOf(method);

    it('is one call, keyed on its metadata', async () => {
      const paramFlow = [{ resource, paramPath: 'headers.x-key', count: 1 }];
      const { client, errors } = await start({ rules: { paramFlow } });
      const answers = [];
      for (const key of ['a', 'b', 'a']) {
        const { stream, answer, end } = open(client, method, { 'x-key': key });
        stream.end?.();
        answers.push(await answer);
        end();
      }
      expect(answers).toEqual([{ id: 'a' }, { id: 'a' }, { error: refusal(429, 1000) }]);
      expect(errors).toEqual([]);
    });

    it.each(['ends', 'is cancelled'])('holds its slot until it %s', async (how) => {
      const { client, sentinel } = await start({ rules: { bulkhead: [{ resource, maxConcurrent: 1 }] } });
      const first = open(client, method);
      await until(() => sentinel.stats(resource).passed === 1);
      expect(await open(client, method).answer).toEqual({ error: refusal(503) });
      if (how === 'ends') first.end();
      else first.stream.cancel();
      await until(() => sentinel.stats(resource).active + sentinel.stats('*').active === 0);
      expect(sentinel.stats(resource).failed).toBe(0);
    });
  });

  it.each(['watch', 'chat', 'rawChat'])('frees the system count once %s has answered', async (method) => {
    const { client, call } = await start({ rules: { system: [{ maxThread: 1 }] } });
    const { stream, answer } = open(client, method);
    await answer;
    expect(await call('plain', { id: 'b' })).toEqual({ id: 'b' });
    stream.cancel();
    await once(stream, 'error');
  });

  it("does not count a caller's mistake as a failure", async () => {
    const { call, sentinel } = await start();
    for (const id of ['NOT_FOUND', 'INVALID_ARGUMENT', 'INTERNAL']) await call('reject', { id });
    expect(sentinel.stats(nameOf('reject'))).toMatchObject({ succeeded: 2, failed: 1 });
  });

  it('handles a stream that its client ended while it waited', async () => {
    const paced = { resource: nameOf('upload'), count: 1, controlBehavior: 'leaky-bucket', maxQueueingTimeMs: 5000 };
    const { client, call, clock, sentinel } = await start({ rules: { flow: [paced] } });
    sentinel.entry(paced.resource).exit();
    const { answer, end } = open(client, 'upload');
    end();
    await until(() => sentinel.stats(paced.resource).queued === 1);
    await call('plain', { id: 'later on the same connection' });

    clock.advance(1000);

    expect(await answer).toEqual({ id: 'a' });
  });

  itSinceNest('12.0.0')("keeps the status through Nest's GrpcExceptionFilter", async () => {
    const { call } = await start({}, [{ provide: APP_FILTER, useClass: microservices.GrpcExceptionFilter }]);
    await call('declared', { id: 'a' });
    expect(await call('declared', { id: 'a' })).toEqual({ error: refusal(429, 1000) });
  });
});
