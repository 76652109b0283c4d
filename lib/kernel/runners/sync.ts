import type { Attempt } from '../attempt.js';
import { type Call, createCall, type Step } from '../call.js';
import type { Runner } from '../operation.js';
import type { Policy } from '../policy.js';
import { isThenable } from '../util/promises.js';
import { quote } from '../util/text.js';
import { followPromise } from './promise.js';

type Finish = (call: Call, attempt: Attempt, result: unknown) => unknown;

export const runSync: Runner = (resource, operation, self, args, options) => {
  const call = createCall(resource, operation, self, args, options);
  reportAsyncRule(call);
  return runNow(call, finishSync);
};

/** Admits the call without waiting, and runs its body. `finish` takes over once there is a result. */
export function runNow(call: Call, finish: Finish): unknown {
  call.mayWait = false;
  const attempt = call.next() as Step;
  if (attempt === undefined) return call.answer();
  let result: unknown;
  try {
    result = call.invoke(attempt);
  } catch (error) {
    attempt.threw(error);
    return call.answer();
  }
  return finish(call, attempt, result);
}

/** A method that once gave a plain value, say from a cache, may give a promise the next time. */
export function finishSync(call: Call, attempt: Attempt, result: unknown): unknown {
  if (!isThenable(result)) return attempt.returned(result) ? result : call.answer();
  call.mayWait = true;
  return followPromise(call, attempt, result);
}

const reported = new WeakSet<Policy>();

export function reportAsyncRule(call: Call): void {
  const policy = call.currentPlan().needsAsync;
  if (policy === undefined || reported.has(policy)) return;
  reported.add(policy);
  const { name, runtime } = call.resource;
  const outcome = policy.rule.clusterMode
    ? "It gets this instance's share of the limit"
    : 'A call that would have to wait is refused';
  runtime.logger.warn(
    `${quote(name)} is a synchronous method, which cannot wait, be interrupted or be retried as the rule ` +
      `${quote(policy.rule)} needs. ${outcome}. Make the method async.`,
  );
}
