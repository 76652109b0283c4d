import type { EventEmitter } from 'node:events';
import type { ArgumentsHost } from '@nestjs/common';
import { FlowException } from '../../../kernel/errors/exceptions.js';
import { payloadOf, type SentinelError, wrapsMistake } from '../public-error.js';

interface Metadata {
  getMap(): Record<string, unknown>;
  set(key: string, value: string): void;
}

/** What we use of a grpc-js server call. */
export interface GrpcCall extends EventEmitter {
  metadata: Metadata;
  request?: unknown;
  cancelled: boolean;
  getPeer(): string;
  pause?(): this;
  resume?(): this;
  write?(...args: unknown[]): boolean;
}

const [DEADLINE_EXCEEDED, PERMISSION_DENIED, RESOURCE_EXHAUSTED, UNAVAILABLE] = [4, 7, 8, 14];

const CODES_BY_STATUS: Record<number, number> = {
  403: PERMISSION_DENIED,
  429: RESOURCE_EXHAUSTED,
  503: UNAVAILABLE,
  504: DEADLINE_EXCEEDED,
};

// INVALID_ARGUMENT, NOT_FOUND, ALREADY_EXISTS, PERMISSION_DENIED, FAILED_PRECONDITION, ABORTED, OUT_OF_RANGE and
// UNAUTHENTICATED: those that gRPC maps to a 4xx status, but for 429.
const MISTAKES: readonly unknown[] = [3, 5, 6, 7, 9, 10, 11, 16];

/** The third argument, or the first of a `@GrpcStreamCall`. */
export function grpcCallOf(host: ArgumentsHost): GrpcCall | undefined {
  return host.getArgs().find((arg) => typeof arg?.getPeer === 'function');
}

export function grpcStatusOf(error: SentinelError, call: GrpcCall): object {
  const metadata = new (call.metadata.constructor as new () => Metadata)();
  // The trailer that gRPC clients obey when they retry.
  if (error.retryAfterMs !== undefined) metadata.set('grpc-retry-pushback-ms', String(Math.ceil(error.retryAfterMs)));
  // Also an inner flow limit, whose status is 503.
  const code = error instanceof FlowException ? RESOURCE_EXHAUSTED : CODES_BY_STATUS[error.status];
  return { code, details: error.response.message, metadata };
}

export function hasMistakeCode(status: unknown): boolean {
  return MISTAKES.includes((status as { code?: unknown } | undefined)?.code);
}

export function isGrpcMistake(error: unknown): boolean {
  return hasMistakeCode(payloadOf(error)) || wrapsMistake(error);
}

/** grpc-js gives `address:port`. */
export function addressOf(call: GrpcCall): string {
  return call.getPeer().replace(/:\d+$/, '').replace(/^\[|\]$/g, '');
}
