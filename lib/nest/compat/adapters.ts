import type { IncomingMessage } from 'node:http';
import type { AbstractHttpAdapter, HttpAdapterHost } from '@nestjs/core';
import { incompatibility, patch } from './patch.js';

/** A testing module gets its adapter later than its providers, and an application context never. */
export function onAdapter(host: HttpAdapterHost, listener: (adapter: AbstractHttpAdapter) => void): void {
  if (host.init$ === undefined) throw incompatibility('it has no HttpAdapterHost.init$');
  host.init$.subscribe(() => host.httpAdapter && listener(host.httpAdapter));
}

/** The one moment at which every route is in place, and the answer to unknown URLs is not. */
export function beforeNotFoundHandler(adapter: AbstractHttpAdapter, listener: () => void): void {
  patch(
    { owner: adapter, label: 'HttpAdapter.setNotFoundHandler', parameters: 1 },
    (original) =>
      function (...args) {
        listener();
        return original.apply(this, args);
      },
  );
}

/** A socket of ws does not keep the request that opened it, and Nest shows that only to the gateway. */
export async function onGatewayConnection(listener: (client: object, opener?: IncomingMessage) => void): Promise<void> {
  const { WebSocketsController } = await import('@nestjs/websockets/web-sockets-controller.js');
  const owner = WebSocketsController?.prototype;
  patch(
    { owner, label: 'WebSocketsController.getConnectionHandler', parameters: 1 },
    (original) =>
      function (...gateway) {
        const onConnection = original.apply(this, gateway) as (...args: unknown[]) => void;
        return (...args: [object, IncomingMessage?]): void => {
          listener(...args);
          onConnection(...args);
        };
      },
  );
}
