import type { Attempt } from '../attempt.js';
import { type Call, createCall } from '../call.js';
import type { Operation, Runner } from '../operation.js';
import type { SuppliedRequest } from '../request-view.js';
import { isThenable } from '../util/promises.js';
import { runGenerator } from './generator.js';
import { runObservable } from './observable.js';
import { streamKindOf } from './streams.js';
import { finishSync, reportAsyncRule, runNow } from './sync.js';

export type MethodKind = 'promise' | 'observable' | 'generator' | 'sync';

const STREAM_RUNNERS = { observable: runObservable, generator: runGenerator };

/** For a method whose kind shows only in its results. `learn` is told the kind of each. */
export function unknownRunner(learn: (kind: MethodKind) => void): Runner {
  let isSeenAsSync = false;
  let refundable: Operation | undefined;
  const finish = (call: Call, attempt: Attempt, result: unknown): unknown => {
    const kind = isThenable(result) ? 'promise' : (streamKindOf(result) ?? 'sync');
    // After a plain first result, say from a cache, a later one may be of any kind.
    isSeenAsSync ||= kind === 'sync';
    if (!isSeenAsSync) learn(kind);
    if (kind === 'promise' || kind === 'sync') return finishSync(call, attempt, result);
    // A stream is admitted when it is consumed.
    attempt.revoke();
    const { resource, operation, self, args, context } = call;
    const options = { signal: context.signal, request: (context.request as Partial<SuppliedRequest>)?.fields };
    return STREAM_RUNNERS[kind](resource, startingWith(result, attempt, operation), self, args, options);
  };
  return (resource, operation, self, args, options) => {
    const call = createCall(resource, (refundable ??= { ...operation, hidesEntry: false }), self, args, options);
    if (isSeenAsSync) reportAsyncRule(call);
    return runNow(call, finish);
  };
}

/** The method has run once already, and must not run a second time for the first subscriber. */
function startingWith(first: unknown, madeIn: Attempt, operation: Operation): Operation {
  const unused = [first];
  return {
    ...operation,
    invoke(self, args, attempt) {
      if (unused.length === 0) return operation.invoke(self, args, attempt);
      attempt.inheritSignal(madeIn);
      return unused.pop();
    },
  };
}
