import { BlockException, type PublicErrorBody, TimeoutException } from '../../kernel/errors/exceptions.js';
import { isCallersMistake } from '../../kernel/errors/outcome.js';

export type SentinelError = BlockException | TimeoutException;

const CODES: Record<number, string> = {
  403: 'FORBIDDEN',
  429: 'TOO_MANY_REQUESTS',
  503: 'SERVICE_UNAVAILABLE',
  504: 'GATEWAY_TIMEOUT',
};

export function isSentinelError(error: unknown): error is SentinelError {
  return error instanceof BlockException || error instanceof TimeoutException;
}

/** All that a client is told, on a transport that has no status line. */
export function codedBodyOf(error: SentinelError): PublicErrorBody & { code: string } {
  return { code: CODES[error.status], ...error.response };
}

/** What an `RpcException` or a `WsException` sends. */
export function payloadOf(error: unknown): unknown {
  const wrapper = error as { getError?(): unknown } | undefined;
  return typeof wrapper?.getError === 'function' ? wrapper.getError() : undefined;
}

/** Whether an `RpcException` or a `WsException` holds the status of a caller's mistake. */
export function wrapsMistake(error: unknown): boolean {
  return isCallersMistake(payloadOf(error));
}
