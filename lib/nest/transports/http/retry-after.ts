import { BlockException } from '../../../kernel/errors/exceptions.js';
import { catchHttpErrors } from '../../compat/exception-filters.js';
import type { AdapterResponse } from './response.js';

/** Tells the client when to come back, if the error is a refusal that knows. */
export function setRetryAfter(error: unknown, response: AdapterResponse): void {
  if (!(error instanceof BlockException) || error.retryAfterMs === undefined) return;
  const raw = response.raw ?? response;
  // Whole seconds, rounded up: a client that obeys must not arrive early.
  if (!raw.headersSent) raw.setHeader('Retry-After', String(Math.max(1, Math.ceil(error.retryAfterMs / 1000))));
}

/** For the refusals of routes, and of the services that a handler, a guard or a middleware calls. */
export function installRetryAfter(): void {
  catchHttpErrors((error, host, pass) => {
    setRetryAfter(error, host.switchToHttp().getResponse());
    return pass();
  });
}
