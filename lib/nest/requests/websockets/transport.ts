import type { ExecutionContext } from '@nestjs/common';
import { bodyOf } from '../message-enhancers.js';
import { requestOn } from '../message-request.js';
import { wrapsMistake } from '../public-error.js';
import type { Candidate, Transport } from '../transport.js';
import { type Client, OPENER, prepareGateways } from './gateways.js';

const IS_CARRIER = Symbol.for('nestjs-sentinel.is-carrier');

type MessageArgs = [client: Client, data: unknown];

const openerOf = (client: Client): Client['request'] => client[OPENER] ?? client.request;

const FIELDS = {
  body: ([, data]: MessageArgs) => data,
  ip: ([client]: MessageArgs) => client.handshake?.address ?? openerOf(client)?.socket.remoteAddress,
  headers: ([client]: MessageArgs) => openerOf(client)?.headers,
  query: ([client]: MessageArgs) => Object.fromEntries(new URLSearchParams(openerOf(client)?.url?.split('?')[1])),
  user: ([client]: MessageArgs) => client.user ?? client.data?.user ?? openerOf(client)?.user,
};

function eventsOf({ type, method }: Candidate): string[] {
  if (!Reflect.hasMetadata('websockets:is_gateway', type)) return [];
  if (!Reflect.hasMetadata('websockets:message_mapping', method)) return [];
  const { namespace, path } = Reflect.getMetadata('websockets:gateway_options', type) ?? {};
  const place = String(namespace ?? path ?? '').replace(/^\/?/, '/');
  const prefix = place === '/' ? 'WS' : `WS ${place}`;
  return [Reflect.getMetadata('message', method)].flat().map((event) => `${prefix} ${event}`);
}

/** A message brings no object of its own, so one joins its arguments. Nest looks for the event's name in the last. */
function carrierOf(context: ExecutionContext): object {
  const args = context.getArgs();
  if (args.at(-2)?.[IS_CARRIER] !== true) args.push({ [IS_CARRIER]: true }, args.at(-1));
  return args.at(-2);
}

export const websocketTransport: Transport = {
  type: 'ws',
  namesOf: eventsOf,
  prepare: prepareGateways,
  carrierOf,
  requestOf(context) {
    const args = context.getArgs<MessageArgs>();
    return requestOn(carrierOf(context), args[0], FIELDS, args);
  },
  bodyOf,
  isMistake: wrapsMistake,
};
