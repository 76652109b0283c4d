import type { ExecutionContext } from '@nestjs/common';
import { passErrorsToBrokers, watchServers } from '../../compat/microservices.js';
import { requestOn } from '../message-request.js';
import { wrapsMistake } from '../public-error.js';
import type { Receipt, Transport } from '../transport.js';
import { noteClosing } from './closing.js';
import { KafkaReceipt } from './kafka.js';
import { isEventHandler, messageNamesOf } from './patterns.js';
import { prepareRabbitChannel, RabbitReceipt } from './rabbitmq.js';
import { wordRpcRefusals } from './replies.js';

type HeaderBag = Record<string, unknown> | Iterable<[string, unknown]>;

interface RpcContext {
  getSocketRef?(): { socket?: { remoteAddress?: string } };
  getMetadata?(): HeaderBag | undefined;
  /** RabbitMQ and Kafka. */
  getMessage?(): { headers?: HeaderBag; properties?: { headers?: HeaderBag } };
  /** NATS. */
  getHeaders?(): HeaderBag | undefined;
  /** MQTT. */
  getPacket?(): { properties?: { userProperties?: HeaderBag } };
}

type MessageArgs = [data: unknown, context: RpcContext | undefined];

/** Only later versions of Nest have `getMetadata` for every broker. */
function headersOf(context: RpcContext): Record<string, unknown> {
  const message = context.getMessage?.();
  const own = message?.properties?.headers ?? message?.headers ?? context.getHeaders?.();
  const bags = [own ?? context.getPacket?.().properties?.userProperties, context.getMetadata?.()];
  const entries = bags.flatMap((bag) => (bag && Symbol.iterator in bag ? [...bag] : Object.entries(bag ?? {})));
  // Rules name headers in lower case. NATS gives lists, and Kafka may give bytes.
  const textOf = (value: unknown): unknown => (Array.isArray(value) || Buffer.isBuffer(value) ? String(value) : value);
  return Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase(), textOf(value)]));
}

const FIELDS = {
  body: ([data]: MessageArgs) => data,
  ip: ([, context]: MessageArgs) => context?.getSocketRef?.().socket?.remoteAddress,
  headers: ([, context]: MessageArgs) => headersOf(context ?? {}),
};

/** For the brokers that forget a message as they deliver it. */
const NOT_KEPT: Receipt = { isKept: false, isEvent: false, hold: () => () => {}, giveBack() {}, settle() {} };

function receiptOf(context: ExecutionContext): Receipt {
  const rpc = context.getArgByIndex(1);
  if (typeof rpc?.getChannelRef === 'function') return new RabbitReceipt(rpc);
  return typeof rpc?.getHeartbeat === 'function' ? new KafkaReceipt(rpc) : NOT_KEPT;
}

async function prepare(): Promise<void> {
  await wordRpcRefusals();
  await passErrorsToBrokers();
  await watchServers({ onRabbitChannel: prepareRabbitChannel, onClosing: noteClosing });
}

export const microserviceTransport: Transport = {
  type: 'rpc',
  namesOf: messageNamesOf,
  isOneWay: isEventHandler,
  receiptOf,
  prepare,
  requestOf(context: ExecutionContext) {
    const args = context.getArgs<MessageArgs>();
    return requestOn(args[1], FIELDS, args);
  },
  isMistake: wrapsMistake,
};
