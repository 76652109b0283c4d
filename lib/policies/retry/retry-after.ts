import { FailedResultException } from '../../kernel/errors/exceptions.js';

type HeaderBag = Record<string, unknown> & { get?(name: string): unknown };

interface Reply {
  retryAfterMs?: unknown;
  headers?: HeaderBag;
  response?: Reply;
}

/** The pause that a failure asks for, in the shapes that HTTP clients give it. 0 if it asks for none. */
export function requestedPauseMs(error: unknown, now: number): number {
  const reply = (error instanceof FailedResultException ? error.result : error) as Reply | null | undefined;
  if (typeof reply?.retryAfterMs === 'number') return reply.retryAfterMs || 0;
  const headers = reply?.response?.headers ?? reply?.headers;
  const header =
    typeof headers?.get === 'function'
      ? headers.get('retry-after')
      : (headers?.['retry-after'] ?? headers?.['Retry-After']);
  // Seconds or a date: RFC 9110, section 10.2.3.
  const seconds = Number(header ?? 0);
  return (Number.isNaN(seconds) ? Date.parse(String(header)) - now : seconds * 1000) || 0;
}
