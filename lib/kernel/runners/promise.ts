import type { Attempt } from '../attempt.js';
import { type Call, createCall, type Step } from '../call.js';
import type { Runner } from '../operation.js';
import { rejectSoon } from '../util/promises.js';

export const runPromise: Runner = (resource, operation, self, args, options) => {
  try {
    return promiseOf(createCall(resource, operation, self, args, options));
  } catch (error) {
    return Promise.reject(error);
  }
};

/** Runs the call's remaining attempts. */
export function promiseOf(call: Call): Promise<unknown> {
  const step = call.next();
  return step instanceof Promise ? step.then((attempt) => runStep(call, attempt)) : runStep(call, step);
}

function runStep(call: Call, attempt: Step): Promise<unknown> {
  if (attempt === undefined) return answer(call);
  let result: unknown;
  try {
    result = call.invoke(attempt);
  } catch (error) {
    return recover(call, attempt, error);
  }
  return followPromise(call, attempt, result);
}

export function followPromise(call: Call, attempt: Attempt, result: unknown): Promise<unknown> {
  const body = Promise.resolve(result);
  if (call.mayInterrupt(attempt)) return raceInterruption(call, attempt, body);
  return body.then(
    (value) => (attempt.returned(value) ? value : promiseOf(call)),
    (error) => recover(call, attempt, error),
  );
}

/** The next step is chained, and not called by the interruption, so that it runs in the caller's async context. */
function raceInterruption(call: Call, attempt: Attempt, body: Promise<unknown>): Promise<unknown> {
  return new Promise((resolve, reject) => {
    attempt.onInterrupt = reject;
    if (attempt.isInterrupted) reject();
    body.then(
      (value) => (attempt.returned(value) ? resolve(value) : reject()),
      (error) => reject(attempt.threw(error)),
    );
  }).catch(() => promiseOf(call));
}

function recover(call: Call, attempt: Attempt, error: unknown): Promise<unknown> {
  attempt.threw(error);
  return promiseOf(call);
}

function answer(call: Call): Promise<unknown> {
  try {
    return Promise.resolve(call.answer(rejectSoon));
  } catch (error) {
    return Promise.reject(error);
  }
}
