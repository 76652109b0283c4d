// Only one filter gets an error, so a filter of ours would displace the app's, or be displaced by them.
import type { ArgumentsHost } from '@nestjs/common';
import { ExceptionsHandler } from '@nestjs/core/exceptions/exceptions-handler.js';
import { patch, type PatchTarget } from './patch.js';

/** Answers for an error, or leaves it to `pass`. */
export type Catcher = (error: unknown, host: ArgumentsHost, pass: () => unknown) => unknown;

function catchFirst(owner: object | undefined, label: PatchTarget['label'], catcher: Catcher): void {
  patch({ owner, label, parameters: 2 }, (original) => function (error, host) {
    return catcher(error, host, () => original.call(this, error, host));
  });
}

/** Goes ahead of the app's own filters. */
export function catchHttpErrors(catcher: Catcher): void {
  catchFirst(ExceptionsHandler.prototype, 'ExceptionsHandler.next', catcher);
}

export async function catchRpcErrors(catcher: Catcher): Promise<void> {
  const { BaseRpcExceptionFilter, GrpcExceptionFilter } = await import('@nestjs/microservices');
  catchFirst(BaseRpcExceptionFilter?.prototype, 'BaseRpcExceptionFilter.catch', catcher);
  // Early versions have no GrpcExceptionFilter.
  if (GrpcExceptionFilter) catchFirst(GrpcExceptionFilter.prototype, 'GrpcExceptionFilter.catch', catcher);
}

export async function catchGatewayErrors(catcher: Catcher): Promise<void> {
  const { BaseWsExceptionFilter } = await import('@nestjs/websockets');
  catchFirst(BaseWsExceptionFilter?.prototype, 'BaseWsExceptionFilter.catch', catcher);
}
