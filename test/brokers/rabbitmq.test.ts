import { describe, expect, it } from '@jest/globals';
import { RmqRecordBuilder } from '@nestjs/microservices';
import { connect } from 'amqplib';
import { firstValueFrom } from 'rxjs';
import { describeWith } from '../support/programs.js';
import { behavesAsAConsumer } from './contract.js';
import { afterTest, eventually, ids } from './harness.js';

const oneASecond = { rules: { flow: { count: 1 } } };

async function readyIn({ port, topic }) {
  const connection = await connect(`amqp://127.0.0.1:${port}`);
  afterTest(() => connection.close());
  const channel = await connection.createChannel();
  return async () => (await channel.checkQueue(topic)).messageCount;
}

describeWith('rabbitmq-server', 'RabbitMQ', () => {
  describe('with automatic acks', () => void behavesAsAConsumer('RabbitMQ with automatic acks'));

  describe('with manual acks', () => {
    const openTopic = behavesAsAConsumer('RabbitMQ with manual acks');

    it.each([
      [5, 5],
      [undefined, 1000],
    ])('with the prefetch %p holds %d events, and leaves the rest in the queue', async (prefetchCount, held) => {
      const topic = openTopic();
      const { stats } = await topic.consume({ route: oneASecond, server: { prefetchCount } });
      const ready = await readyIn(topic);

      await topic.emit(held + 11);

      await eventually(async () => stats().queued === held && (await ready()) === 10);
      expect(topic.handled).toEqual([0]);
    });

    it('acknowledges the requests that it refuses, so that the consumer goes on', async () => {
      const { consume, producer, topic } = openTopic();
      const rules = { flow: [{ resource: '*', count: 1 }] };
      await consume({ isRequest: true, rules, server: { prefetchCount: 2 } });

      const answers = ids(8).map((id) => firstValueFrom(producer.send(topic, { id })).catch(({ code }) => code));

      expect(await Promise.all(answers)).toEqual([0, ...Array(7).fill('TOO_MANY_REQUESTS')]);
    });

    it('lets an event wait that a @MessagePattern handles', async () => {
      const { consume, emit, handled } = openTopic();
      const { clock, stats } = await consume({ isRequest: true, rules: { flow: [{ resource: '*', count: 1 }] } });
      await emit(2);
      await eventually(() => stats().queued === 1);

      clock.advance(1000);

      await eventually(() => handled.length === 2);
      expect(handled).toEqual([0, 1]);
    });

    it('keys on headers, and lets one key wait without holding up another', async () => {
      const { consume, emit, handled } = openTopic();
      const rules = { paramFlow: { paramPath: 'headers.X-Tenant', count: 1, durationInSec: 3600 } };
      const { stats } = await consume({ route: { rules, whenKeyLimited: 'wait' } });
      const from = (tenant, id) => new RmqRecordBuilder({ id }).setOptions({ headers: { 'X-Tenant': tenant } }).build();

      await emit([...'aab'].map(from));

      await eventually(() => handled.length === 2);
      expect({ handled, waiting: stats().queued }).toEqual({ handled: [0, 2], waiting: 1 });
    });
  });
});
