import type { ModulesContainer } from '@nestjs/core';
import { NestApplicationContext } from '@nestjs/core';
import { throwError } from 'rxjs';
import { patch, type PatchTarget } from './patch.js';

const BEFORE_DESTROY = Symbol.for('nestjs-sentinel.before-destroy');
const FOR_BROKER = Symbol.for('nestjs-sentinel.for-broker');

export interface RabbitServer {
  readonly noAck: boolean;
  readonly options: { prefetchCount?: number };
}

export interface ServerListener {
  /** Ahead of the channel's prefetch and its consumer. */
  onRabbitChannel(server: RabbitServer, channel: object): void;
  /** With a RabbitMQ server, or with the consumer of a Kafka server. */
  onClosing(connection: object): void;
}

/** A message's context tells neither whether it needs an acknowledgement, nor that its server is waiting to close. */
export async function watchServers(listener: ServerListener): Promise<void> {
  const { ServerKafka, ServerRMQ } = await import('@nestjs/microservices');
  const before = (target: PatchTarget, step: (server: never, first: never) => void): void =>
    patch(
      target,
      (original) =>
        function (...args) {
          step(this as never, args[0] as never);
          return original.apply(this, args);
        },
    );
  before({ owner: ServerRMQ?.prototype, label: 'ServerRMQ.setupChannel', parameters: 2 }, listener.onRabbitChannel);
  before({ owner: ServerRMQ?.prototype, label: 'ServerRMQ.close', parameters: 0 }, listener.onClosing);
  before({ owner: ServerKafka?.prototype, label: 'ServerKafka.close', parameters: 0 }, ({ consumer }) => {
    if (consumer) listener.onClosing(consumer);
  });
}

/** Wraps an error that must reach the broker's client. A filter that swallowed it would have the message committed. */
export function forBroker(error: unknown): object {
  return { [FOR_BROKER]: error };
}

export async function passErrorsToBrokers(): Promise<void> {
  const { RpcExceptionsHandler } = await import('@nestjs/microservices/exceptions/rpc-exceptions-handler.js');
  const target = {
    owner: RpcExceptionsHandler?.prototype,
    label: 'RpcExceptionsHandler.handle',
    parameters: 2,
  } as const;
  patch(
    target,
    (original) =>
      function (error, ...rest) {
        return error?.[FOR_BROKER] ? throwError(() => error[FOR_BROKER]) : original.call(this, error, ...rest);
      },
  );
}

/** A global module's own hook comes after the app's providers have closed their connections. */
export function beforeDestroyHooks(modules: ModulesContainer, step: () => Promise<void>): void {
  Object.assign(modules, { [BEFORE_DESTROY]: step });
  const owner = NestApplicationContext.prototype;
  patch(
    { owner, label: 'NestApplicationContext.callDestroyHook', parameters: 0 },
    (original) =>
      async function (...args) {
        await this.container.getModules()[BEFORE_DESTROY]?.();
        return original.apply(this, args);
      },
  );
}
