import { deepStrictEqual } from 'node:assert';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { Controller, type DynamicModule, Get } from '@nestjs/common';
import { type AbstractHttpAdapter, APP_GUARD, NestFactory } from '@nestjs/core';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { ThrottlerGuard, ThrottlerModule } from '@nestjs/throttler';
import { SentinelModule } from 'nestjs-sentinel';
import { format, median, table } from '../harness/report.js';
import type { Contender, RoundsOf, Suite } from '../harness/suite.js';

type Extras = Pick<DynamicModule, 'imports' | 'providers'>;

const UNREACHED = 1_000_000;
// Throttler's cost grows with the hits that it holds for a client, and this one client sends thousands a second.
const THROTTLER_WINDOW_SEC = 0.002;
const ADMITTED_WINDOW_SEC = 60;
const REFUSED_WINDOW_SEC = 600;

@Controller()
class OrdersController {
  @Get('orders')
  list(): object {
    return { served: true };
  }
}

class BenchModule {}

const adapters: Record<string, { create(): AbstractHttpAdapter; requests: number }> = {
  Fastify: { create: () => new FastifyAdapter(), requests: 25_000 },
  Express: { create: () => new ExpressAdapter(), requests: 10_000 },
};

const throttler = (limit: number, windowSec: number): Extras => ({
  imports: [ThrottlerModule.forRoot([{ limit, ttl: windowSec * 1000 }])],
  providers: [{ provide: APP_GUARD, useClass: ThrottlerGuard }],
});

function sentinel(count: number, durationInSec: number): Extras {
  const rules = { paramFlow: [{ resource: 'GET /orders', paramPath: 'ip', count, durationInSec }] };
  return { imports: [SentinelModule.forRoot({ rules })] };
}

const cases: Record<string, [status: number, extras: () => Extras]> = {
  bare: [200, () => ({})],
  'throttler admits': [200, () => throttler(UNREACHED, THROTTLER_WINDOW_SEC)],
  'sentinel admits': [200, () => sentinel(UNREACHED, ADMITTED_WINDOW_SEC)],
  'sentinel, no rule': [200, () => ({ imports: [SentinelModule.forRoot()] })],
  'throttler refuses': [429, () => throttler(1, REFUSED_WINDOW_SEC)],
  'sentinel refuses': [429, () => sentinel(1, REFUSED_WINDOW_SEC)],
};

async function measure(adapter: string, name: string): ReturnType<Contender> {
  const { create, requests } = adapters[adapter];
  const [status, extras] = cases[name];
  const root = { module: BenchModule, controllers: [OrdersController], ...extras() };
  const app = await NestFactory.create(root, create(), { logger: ['error'] });
  const { port } = ((await app.listen(0, '127.0.0.1')) as Server).address() as AddressInfo;
  const client = fork(new URL('../support/http-client.js', import.meta.url), [String(port)], { execArgv: [] });
  const load = async (): Promise<unknown> => {
    client.send(requests);
    return (await once(client, 'message'))[0];
  };
  try {
    // The first load warms the server up.
    await load();
    const before = process.cpuUsage();
    const statuses = await load();
    const { user, system } = process.cpuUsage(before);
    deepStrictEqual(statuses, { [status]: requests });
    return { µs: (user + system) / requests };
  } finally {
    client.disconnect();
    await app.close();
  }
}

function rowsOf(adapter: string, roundsOf: RoundsOf): string[][] {
  const [bare, theyAdmit, weAdmit, noRule, theyRefuse, weRefuse] = Object.keys(cases).map((name) =>
    median(roundsOf(`${adapter}, ${name}`), 'µs'),
  );
  const row = (what: string, theirs: number, ours: number, target?: number): string[] => [
    `${adapter}, ${what}`,
    ...[bare, theirs, ours].map((µs) => µs.toFixed(1)),
    format(ours / theirs),
    target === undefined ? '' : `at most ${target}: ${ours / theirs <= target ? 'met' : '**missed**'}`,
  ];
  return [
    row('added to an admitted request', theyAdmit - bare, weAdmit - bare, adapter === 'Fastify' ? 0.5 : 1),
    row('added with no rule', theyAdmit - bare, noRule - bare, adapter === 'Fastify' ? 0.25 : undefined),
    row('all of a refused request', theyRefuse, weRefuse, adapter === 'Fastify' ? 0.8 : undefined),
  ];
}

export default {
  title: 'Server CPU an HTTP request, with a limit a client',
  contenders: Object.fromEntries(
    Object.keys(adapters).flatMap((adapter) =>
      Object.keys(cases).map((name) => [`${adapter}, ${name}`, () => measure(adapter, name)]),
    ),
  ),
  report: (roundsOf) =>
    table(
      ['Case', 'Bare request, µs', '@nestjs/throttler, µs', 'nestjs-sentinel, µs', 'Ratio', 'Target'],
      Object.keys(adapters).flatMap((adapter) => rowsOf(adapter, roundsOf)),
    ),
} satisfies Suite;
