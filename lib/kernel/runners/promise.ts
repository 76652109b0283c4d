import { AsyncResource } from 'node:async_hooks';
import type { Attempt } from '../attempt.js';
import { type Call, createCall, type Step } from '../call.js';
import type { Runner } from '../operation.js';
import { rejectSoon } from '../util/promises.js';

const UNTRACKED = { requireManualDestroy: true };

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

function raceInterruption(call: Call, attempt: Attempt, body: Promise<unknown>): Promise<unknown> {
  // An interruption comes from a timer or a signal, but a retry or a fallback belongs in the caller's async context.
  const caller = new AsyncResource('Sentinel', UNTRACKED);
  return new Promise((resolve) => {
    const goOn = (): void => resolve(promiseOf(call));
    const onInterrupt = (): void => caller.runInAsyncScope(queueMicrotask, undefined, goOn);
    if (attempt.isInterrupted) onInterrupt();
    attempt.onInterrupt = onInterrupt;
    body.then(
      (value) => {
        if (attempt.isInterrupted) attempt.end();
        else resolve(attempt.returned(value) ? value : promiseOf(call));
      },
      (error) => (attempt.isInterrupted ? attempt.end() : resolve(recover(call, attempt, error))),
    );
  });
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
