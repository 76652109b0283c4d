import { randomUUID } from 'node:crypto';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { Controller, Inject, Injectable } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientProxyFactory, Ctx, EventPattern, MessagePattern, Payload } from '@nestjs/microservices';
import { Sentinel, SentinelModule, SentinelResource, SentinelRoute, SentinelSignal } from 'nestjs-sentinel';
import { ManualClock } from 'nestjs-sentinel/testing';
import { lastValueFrom } from 'rxjs';
import { BROKERS } from '../../bench/support/brokers.js';
import { recordingLogger } from '../support/logger.js';

process.env.KAFKAJS_NO_PARTITIONER_WARNING = '1';

const cleanUps = [];
afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
}, 60_000);

export const afterTest = (cleanUp) => void cleanUps.push(cleanUp);

export async function eventually(condition: () => unknown): Promise<void> {
  const deadline = Date.now() + 30_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Never true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
}

/** A service of the consumer's, for rules that are not on the handler. */
@Injectable()
class Ledger {
  @SentinelResource('ledger')
  async write() {}
}

/** Starts the broker for the enclosing suite, and returns what opens a topic of its own for a test. */
export function suiteBroker(name: string) {
  const broker = BROKERS[name];
  let server;
  beforeAll(async () => void (server = await broker.start()), 60_000);
  afterAll(() => server.stop());

  return function openTopic() {
    const topic = `t${randomUUID().replaceAll('-', '')}`;
    const { transport, options } = broker.options(server.port, topic);
    const producer = ClientProxyFactory.create({ transport, options: { ...options, ...broker.producer } });
    afterTest(() => producer.close());
    const [started, handled, dropped]: number[][] = [[], [], []];

    /** Starts an app. `work` is what its handler does before it acknowledges. */
    async function consume({ work, route = {}, isRequest = false, server: serverOptions, events, ...module } = {}) {
      @Controller()
      class Handler {
        @Inject(Ledger) ledger;

        @((isRequest ? MessagePattern : EventPattern)(topic))
        @SentinelRoute(route)
        async handle(@Payload() event, @Ctx() context, @SentinelSignal() signal) {
          started.push(event.id);
          await work?.({ ...event, signal, ledger: this.ledger });
          handled.push(event.id);
          broker.acknowledge?.(context);
          return event.id;
        }
      }
      const clock = new ManualClock(0);
      const { logger, warnings, errors } = recordingLogger();
      const onDropped = (_error, { id }) => dropped.push(id);
      const imports = [SentinelModule.forRoot({ clock, logger, events: { onDropped, ...events }, ...module })];
      const root = { module: class App {}, imports, controllers: [Handler], providers: [Ledger] };
      const nest = { transport, options: { ...options, ...serverOptions }, logger, abortOnError: false };
      const app = await NestFactory.createMicroservice(root, nest);
      let closing;
      const close = () => (closing ??= app.close());
      afterTest(close);
      await app.listen();
      const sentinel = app.get(Sentinel);
      const resource = `${isRequest ? 'MESSAGE' : 'EVENT'} ${topic}`;
      await subscribed();
      return { clock, sentinel, resource, warnings, errors, close, stats: () => sentinel.stats(resource) };
    }

    /** A broker that keeps nothing drops what is sent before it has taken the subscription in. */
    async function subscribed() {
      await producer.connect();
      if (!broker.keeps) await new Promise((resolve) => setTimeout(resolve, 100));
    }

    /** With one key, so that Kafka keeps them in order. */
    async function emit(events: number | object[]) {
      const all = typeof events === 'number' ? ids(events).map((id) => ({ id })) : events;
      for (const value of all)
        await lastValueFrom(producer.emit(topic, name === 'Kafka' ? { key: 'k', value } : value));
    }

    return { topic, port: server.port, producer, consume, emit, started, handled, dropped };
  };
}

export const ids = (count: number) => Array.from({ length: count }, (_, id) => id);
