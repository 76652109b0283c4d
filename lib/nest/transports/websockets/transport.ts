import type { Candidate } from '../../compat/route-paths.js';
import { requestOn } from '../message-request.js';
import { wrapsMistake } from '../public-error.js';
import type { Transport } from '../transport.js';
import { type Client, openerOf, prepareGateways, watchClient } from './client.js';

type MessageArgs = [client: Client, data: unknown];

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

export const websocketTransport: Transport = {
  type: 'ws',
  outlivesClient: true,
  namesOf: eventsOf,
  prepare: prepareGateways,
  requestOf(context) {
    const args = context.getArgs<MessageArgs>();
    return requestOn(args[0], FIELDS, args);
  },
  watch: (context, listener) => watchClient(context.getArgByIndex(0), listener),
  isMistake: wrapsMistake,
};
