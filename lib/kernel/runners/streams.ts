import { fromEvent, isObservable, lastValueFrom, map, takeUntil } from 'rxjs';
import type { Entry } from '../context.js';

/** Undefined for a result that is no stream. */
export function streamKindOf(result: unknown): 'observable' | 'generator' | undefined {
  if (typeof result !== 'object' || result === null || result instanceof Promise) return undefined;
  if (isObservable(result)) return 'observable';
  const tag = (result as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  return tag === 'AsyncGenerator' ? 'generator' : undefined;
}

/** For a body whose caller gets a promise. A stream that was handed back would do its work after the call had ended. */
export function withoutStream(result: unknown, entry: Entry): unknown {
  return streamKindOf(result) === undefined ? result : lastValueOf(result, entry);
}

function lastValueOf(stream: unknown, { signal }: Entry): Promise<unknown> {
  if (!isObservable(stream)) {
    throw new TypeError('The body returned an async generator. Read it inside the body, or use @SentinelResource.');
  }
  signal.throwIfAborted();
  const aborted = fromEvent(signal, 'abort').pipe(map(() => signal.throwIfAborted()));
  return lastValueFrom(stream.pipe(takeUntil(aborted)), { defaultValue: undefined });
}
