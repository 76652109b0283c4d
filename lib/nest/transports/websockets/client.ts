import type { EventEmitter } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { ArgumentsHost } from '@nestjs/common';
import { onGatewayConnection } from '../../compat/adapters.js';
import { interceptGatewayHandlers } from '../../compat/enhancers.js';
import { catchGatewayErrors } from '../../compat/exception-filters.js';
import { watchConnection } from '../connection.js';
import { codedBodyOf, isSentinelError, type SentinelError } from '../public-error.js';
import type { ClientListener } from '../transport.js';

const OPENER = Symbol.for('nestjs-sentinel.opener');
const WS_CLOSED = 3;

type Opener = IncomingMessage & { user?: unknown };

/** A socket of socket.io or of ws. */
export interface Client extends EventEmitter {
  user?: unknown;
  data?: { user?: unknown };
  handshake?: { address?: string };
  /** The request that opened the connection, on socket.io. */
  request?: Opener;
  /** The same on ws. */
  [OPENER]?: Opener;
  disconnected?: boolean;
  readyState?: unknown;
  send(text: string): void;
}

const isWs = (client: Client): boolean => typeof client.readyState === 'number';

export const openerOf = (client: Client): Opener | undefined => client[OPENER] ?? client.request;

export function watchClient(client: Client, listener: ClientListener): (() => void) | void {
  if (client.disconnected === true || client.readyState === WS_CLOSED) return listener.left();
  // A custom adapter's client may be anything.
  if (typeof client.once !== 'function') return;
  return watchConnection(client, isWs(client) ? 'close' : 'disconnect', () => listener.left());
}

function sendException(error: SentinelError, host: ArgumentsHost): void {
  const ws = host.switchToWs();
  const client = ws.getClient<Client>();
  const data = { status: 'error', ...codedBodyOf(error), cause: { pattern: ws.getPattern() } };
  if (isWs(client)) client.send(JSON.stringify({ event: 'exception', data }));
  else client.emit('exception', data);
}

export async function prepareGateways(): Promise<void> {
  interceptGatewayHandlers();
  await catchGatewayErrors((error, host, pass) => (isSentinelError(error) ? sendException(error, host) : pass()));
  await onGatewayConnection((client, opener) => opener && Object.assign(client, { [OPENER]: opener }));
}
