import { get as httpGet } from 'node:http';
import { connect } from 'node:http2';
import { afterEach } from '@jest/globals';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { Test } from '@nestjs/testing';
import { Sentinel, SentinelModule } from 'nestjs-sentinel';
import { ManualClock } from 'nestjs-sentinel/testing';
import request from 'supertest';
import { recordingLogger } from '../support/logger.js';

export { until } from '../support/until.js';

export const ADAPTERS = ['express', 'fastify'];

const apps = [];
const sessions = [];
afterEach(async () => {
  for (const session of sessions.splice(0)) session.destroy();
  for (const app of apps.splice(0)) {
    app.getHttpServer().closeAllConnections?.();
    await app.close();
  }
});

/** Starts a real app on loopback. `setUp` gets it before it listens; the other options are the module's. */
export async function serve(adapter, controllers, { providers, imports = [], setUp, trustProxy, ...options } = {}) {
  const clock = new ManualClock(0);
  const { logger, warnings, errors } = recordingLogger();
  const module = await Test.createTestingModule({
    imports: [...imports, SentinelModule.forRoot({ clock, logger, ...options })],
    controllers,
    providers,
  }).compile();
  const http2 = adapter === 'fastify over HTTP/2';
  const platform =
    adapter === 'express' ? new ExpressAdapter() : new FastifyAdapter({ trustProxy, ...(http2 && { http2 }) });
  const app = module.createNestApplication(platform, { logger });
  apps.push(app);
  if (trustProxy && adapter === 'express') app.set('trust proxy', true);
  await setUp?.(app);
  await app.listen(0, '127.0.0.1');
  const url = await app.getUrl();
  const sentinel = app.get(Sentinel);
  const stats = (name) => sentinel.stats(name);
  return { app, url, clock, warnings, errors, sentinel, http: request(url, { http2 }), stats };
}

/** The statuses of requests made one after the other. */
export async function statuses(times, send) {
  const all = [];
  for (let call = 0; call < times; call++) all.push((await send(call)).status);
  return all;
}

/** A request on a connection of its own, which the test can drop. */
export function open(url) {
  const client = httpGet(url, { agent: false }).on('error', () => {});
  const response = new Promise((resolve) =>
    client.on('response', (incoming) => resolve(incoming.on('error', () => {}))),
  );
  return { response, leave: () => client.destroy() };
}

/** The same over HTTP/2. */
export function openHttp2(url) {
  const { origin, pathname } = new URL(url);
  const session = connect(origin).on('error', () => {});
  const stream = session.request({ ':path': pathname }).on('error', () => {});
  const response = new Promise((resolve) =>
    stream.on('response', (headers) => resolve(Object.assign(stream, { statusCode: headers[':status'], headers }))),
  );
  sessions.push(session);
  return { response, leave: () => session.destroy() };
}

/** Work that ends when the test says so. */
export class Work {
  private readonly running = [];

  get count() {
    return this.running.length;
  }

  start() {
    return new Promise((resolve) => this.running.push(resolve));
  }

  finish(value = 'done') {
    for (const resolve of this.running.splice(0)) resolve(value);
  }
}

export const perMinute = (count, more = {}) => ({ count, statIntervalMs: 60_000, ...more });
export const perKey = (paramPath, count, more = {}) => ({ paramPath, count, durationInSec: 60, ...more });
