const RESOLVED = Promise.resolve();

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === 'function';
}

/** Goes on at once with a value that is there already, and otherwise when it is. */
export function andThen<T, R>(value: T | Promise<T>, next: (value: T) => R | Promise<R>): R | Promise<R> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/**
 * Rejects once the caller has had time to listen. A throw makes V8 look up its place in the source, and a promise that
 * is born rejected makes Node track it as unhandled. Each costs several times the rest of a refusal.
 */
export function rejectSoon(error: unknown): Promise<never> {
  return new Promise((_resolve, reject) => void RESOLVED.then(() => reject(error)));
}
