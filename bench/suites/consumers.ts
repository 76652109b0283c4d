import { ok, strictEqual } from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, type INestMicroservice } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientProxyFactory, Ctx, EventPattern, Payload, type RmqContext } from '@nestjs/microservices';
import { type RuleDocument, SentinelModule } from 'nestjs-sentinel';
import { lastValueFrom } from 'rxjs';
import { format, median, table } from '../harness/report.js';
import type { Contender, Figures, Suite } from '../harness/suite.js';
import { type Broker, BROKERS } from '../support/brokers.js';
import { liveBytes } from '../support/memory.js';

const TOPIC = 'orders';
const resource = `EVENT ${TOPIC}`;
const LIMIT = 1000;
const BACKLOG = 10_000;
const FLOOD = 30_000;

process.env.KAFKAJS_NO_PARTITIONER_WARNING = '1';

type Work = (id: number, context: RmqContext) => void;

interface Topic {
  consume(rules: RuleDocument | undefined, work: Work): Promise<INestMicroservice>;
  emit(count: number): Promise<void>;
}

async function withTopic(broker: Broker, use: (topic: Topic) => Promise<Figures>): Promise<Figures> {
  const server = await broker.start();
  const config = broker.options(server.port, TOPIC);
  const producer = ClientProxyFactory.create({
    ...config,
    options: { ...config.options, ...broker.producer },
  } as never);
  const consume: Topic['consume'] = async (rules, work) => {
    @Controller()
    class Orders {
      @EventPattern(TOPIC)
      async handle(@Payload() { id }: { id: number }, @Ctx() context: RmqContext): Promise<void> {
        work(id, context);
      }
    }
    const root = {
      module: class App {},
      imports: rules ? [SentinelModule.forRoot({ rules })] : [],
      controllers: [Orders],
    };
    const app = await NestFactory.createMicroservice(root, { ...config, logger: false });
    await app.listen();
    return sleep(200, app);
  };
  const emit: Topic['emit'] = async (count) => {
    for (let first = 0; first < count; first += 500) {
      const batch = Array.from({ length: 500 }, (_, index) => producer.emit(TOPIC, { id: first + index }));
      await Promise.all(batch.map((sent) => lastValueFrom(sent, { defaultValue: undefined })));
    }
  };
  try {
    return await use({ consume, emit });
  } finally {
    await producer.close();
    await server.stop();
  }
}

async function until(condition: () => boolean): Promise<void> {
  const deadline = performance.now() + 90_000;
  while (!condition()) ok(performance.now() < (await sleep(5, deadline)), `Never true: ${condition}`);
}

/** Events a second. They are sent first where the broker keeps them, and otherwise by this process as it consumes. */
function throughput(broker: Broker, rules: RuleDocument | undefined): Contender {
  return () =>
    withTopic(broker, async ({ consume, emit }) => {
      const times: number[] = [];
      // RabbitMQ's producer declares the queue.
      if (broker.keeps) await emit(FLOOD);
      const app = await consume(rules, (_id, context) => {
        times.push(performance.now());
        broker.acknowledge?.(context);
      });
      if (!broker.keeps) await emit(FLOOD);
      await until(() => times.length === FLOOD);
      await app.close();
      return { perSecond: (1000 * (FLOOD * 2)) / 3 / (times[FLOOD - 1] - times[FLOOD / 3]) };
    });
}

/** A backlog under a limit, with a dependency that fails for half a second and then a restart. */
function backlog(broker: Broker): Contender {
  const rules: RuleDocument = {
    flow: [{ resource, count: LIMIT }],
    degrade: [{ resource, grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 1 }],
  };
  return () =>
    withTopic(broker, async ({ consume, emit }) => {
      const [times, handled] = [[] as number[], new Set<number>()];
      let [failed, failsUntil] = [0, Infinity];
      const work: Work = (id, context) => {
        if (
          times.length === 4 * LIMIT + 1 &&
          performance.now() < (failsUntil = Math.min(failsUntil, performance.now() + 500))
        ) {
          if (broker.acknowledge) context.getChannelRef().nack(context.getMessage());
          throw new Error(`Failure ${++failed}`);
        }
        times.push(performance.now());
        handled.add(id);
        broker.acknowledge?.(context);
      };
      if (broker.keeps) await emit(BACKLOG);
      let app = await consume(rules, work);
      const before = await liveBytes();
      if (!broker.keeps) await emit(BACKLOG);
      await until(() => times.length >= 6 * LIMIT);
      const megabytes = ((await liveBytes()) - before) / 1e6;
      await app.close();
      app = await consume(rules, work);
      await until(() => handled.size + (broker.keeps ? 0 : failed) === BACKLOG);
      await app.close();
      strictEqual(times.length, handled.size, 'An event was handled twice');
      return { pace: (3 * 1000) / (times[4 * LIMIT] - times[LIMIT]), megabytes, failed };
    });
}

const NEVER_REACHED: RuleDocument = { flow: [{ resource, count: 1e9 }] };

export default {
  title: 'Consumers of events',
  rounds: 3,
  contenders: Object.fromEntries(
    Object.entries(BROKERS).flatMap(([name, broker]) => [
      [`${name}, bare`, throughput(broker, undefined)],
      [`${name}, limited`, throughput(broker, NEVER_REACHED)],
      [`${name}, backlog`, backlog(broker)],
    ]),
  ),
  report: (roundsOf) =>
    table(
      ['Broker', 'Bare, a second', 'Under a limit', 'Share (target 0.9)', 'Pace, of the limit', 'Heap added, MB'],
      Object.keys(BROKERS).map((name) => {
        const [bare, limited] = ['bare', 'limited'].map((kind) => median(roundsOf(`${name}, ${kind}`), 'perSecond'));
        const [pace, megabytes] = ['pace', 'megabytes'].map((figure) => median(roundsOf(`${name}, backlog`), figure));
        return [name, ...[bare, limited, limited / bare, pace, megabytes].map(format)];
      }),
    ),
} satisfies Suite;
