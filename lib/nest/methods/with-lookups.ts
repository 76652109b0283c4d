import { from, mergeMap, type Observable } from 'rxjs';
import { type Lookup, lookUp } from '../../core/plain/lookups.js';
import type { Runner } from '../../kernel/operation.js';
import type { MethodKind } from '../../kernel/runners/unknown.js';

/** A runner that first calls the functions of the method's decorators, whose results its rules read as `values`. */
export function withLookups(
  runner: () => Runner,
  lookups: Record<string, Lookup>,
  kind: MethodKind | undefined,
): Runner {
  const entries = Object.entries(lookups).map(([name, lookup]) => ({ name, lookup }));
  const blank = Object.fromEntries(entries.map(({ name }) => [name, undefined]));
  return (resource, operation, self, args, options) => {
    const values: Record<string, unknown> = { ...blank };
    let pending: Promise<unknown>[] | undefined;
    for (const { name, lookup } of entries) {
      const value = (values[name] = lookUp(lookup, self, args, resource.clock));
      if (!(value instanceof Promise)) continue;
      if (kind === undefined || kind === 'sync') {
        throw new TypeError(`${lookup.label} is async, but the method cannot wait for it. Make the method async.`);
      }
      (pending ??= []).push(keepIn(values, name, value));
    }
    const call = { signal: options?.signal, request: { values } };
    if (pending === undefined) return runner()(resource, operation, self, args, call);
    return after(Promise.all(pending), kind, () => runner()(resource, operation, self, args, call));
  };
}

async function keepIn(values: Record<string, unknown>, name: string, result: Promise<unknown>): Promise<void> {
  values[name] = await result;
}

function after(ready: Promise<unknown>, kind: MethodKind | undefined, run: () => unknown): unknown {
  if (kind === 'promise') return ready.then(run);
  if (kind === 'observable') return from(ready).pipe(mergeMap(run as () => Observable<unknown>));
  return (async function* (): AsyncGenerator<unknown, unknown> {
    await ready;
    return yield* run() as AsyncGenerator;
  })();
}
