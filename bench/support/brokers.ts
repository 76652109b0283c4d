import { type ClientOptions, type MicroserviceOptions, type RmqContext, Transport } from '@nestjs/microservices';
import { type BrokerServer, startKafkaMock, startMosquitto, startNats, startRabbitMq } from './broker-servers.js';
import { HOST, RedisServer } from './redis-server.js';

export interface Broker {
  readonly program: 'rabbitmq-server' | 'nats-server' | 'mosquitto' | 'redis-server' | 'kcat';
  /** Whether it keeps a message until that is settled. */
  readonly keeps: boolean;
  start(): Promise<BrokerServer>;
  /** For the consumer of a topic, and for its producer unless `producer` differs. */
  options(port: number, topic: string): MicroserviceOptions & ClientOptions;
  readonly producer?: object;
  /** What a handler does last. */
  acknowledge?(context: RmqContext): void;
}

const rabbitMq = (consumer: object): Omit<Broker, 'keeps'> => ({
  program: 'rabbitmq-server',
  start: startRabbitMq,
  options: (port, queue) => ({
    transport: Transport.RMQ,
    options: { urls: [`amqp://${HOST}:${port}`], queue, ...consumer },
  }),
  producer: { noAck: true },
});

export const BROKERS: Record<string, Broker> = {
  'RabbitMQ with manual acks': {
    ...rabbitMq({ noAck: false }),
    keeps: true,
    acknowledge: (context) => context.getChannelRef().ack(context.getMessage()),
  },
  'RabbitMQ with automatic acks': { ...rabbitMq({}), keeps: false },
  Kafka: {
    program: 'kcat',
    keeps: true,
    start: startKafkaMock,
    options: (port, topic) => ({
      transport: Transport.KAFKA,
      options: {
        client: { brokers: [`${HOST}:${port}`], logLevel: 0 },
        consumer: { groupId: topic, sessionTimeout: 3000, heartbeatInterval: 300, maxWaitTimeInMs: 50 },
        subscribe: { fromBeginning: true },
      },
    }),
    producer: { producerOnlyMode: true },
  },
  NATS: {
    program: 'nats-server',
    keeps: false,
    start: startNats,
    options: (port) => ({ transport: Transport.NATS, options: { servers: [`nats://${HOST}:${port}`] } }),
  },
  MQTT: {
    program: 'mosquitto',
    keeps: false,
    start: startMosquitto,
    options: (port) => ({ transport: Transport.MQTT, options: { url: `mqtt://${HOST}:${port}` } }),
  },
  Redis: {
    program: 'redis-server',
    keeps: false,
    start: () => RedisServer.start(),
    options: (port) => ({ transport: Transport.REDIS, options: { host: HOST, port } }),
  },
};
