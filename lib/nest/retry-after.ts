import { ExceptionsHandler } from '@nestjs/core/exceptions/exceptions-handler.js';
import { BlockException } from '../kernel/errors/exceptions.js';
import type { AdapterResponse } from './requests/http/response.js';
import { patch } from './requests/patch.js';

/** Tells the client when to come back, if the error is a refusal that knows. */
export function setRetryAfter(error: unknown, response: AdapterResponse): void {
  if (!(error instanceof BlockException) || error.retryAfterMs === undefined) return;
  const raw = response.raw ?? response;
  // Whole seconds, rounded up: a client that obeys must not arrive early.
  if (!raw.headersSent) raw.setHeader('Retry-After', String(Math.max(1, Math.ceil(error.retryAfterMs / 1000))));
}

/**
 * Sets the header where Nest hands an HTTP error to the exception filters. Nest has no hook there, and its public ones
 * fall short: only one filter gets an error, so an app's own would displace ours, and an interceptor slows every
 * request yet misses what guards and middleware throw.
 */
export function installRetryAfter(): void {
  patch(ExceptionsHandler.prototype, 'next', (original) => function (error, host) {
    setRetryAfter(error, host.switchToHttp().getResponse());
    return original.call(this, error, host);
  });
}
