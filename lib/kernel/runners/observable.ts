import { from, isObservable, Observable, of, Subscription, type Subscriber } from 'rxjs';
import type { Attempt } from '../attempt.js';
import { type Call, createCall } from '../call.js';
import type { Runner } from '../operation.js';
import { andThen, isThenable } from '../util/promises.js';
import { messageOf, quote } from '../util/text.js';

// Made once: an abort without a reason would capture a stack each time.
const UNSUBSCRIBED = new DOMException('The subscriber has left.', 'AbortError');

export const runObservable: Runner = (resource, operation, self, args, options) =>
  observableOf(() => createCall(resource, operation, self, args, options));

/** Each subscription is a call of its own. */
export function observableOf(newCall: () => Call): Observable<unknown> {
  return new Observable((subscriber) => {
    const call = newCall();
    subscriber.add(() => call.cancel(UNSUBSCRIBED));
    proceed(call, subscriber);
  });
}

function proceed(call: Call, subscriber: Subscriber<unknown>): void {
  if (subscriber.closed) return;
  void andThen(call.next(), (attempt) => (attempt ? subscribe(call, attempt, subscriber) : answer(call, subscriber)));
}

function subscribe(call: Call, attempt: Attempt, subscriber: Subscriber<unknown>): void {
  const running = new Subscription(() => attempt.end());
  const { events } = attempt.resource.runtime;
  // A shared source fails in the async context of whoever feeds it.
  const caller = events.tracers > 0 && (attempt.plan.retrier ?? call.operation.fallback) && events.caller();
  const giveUp = (): void => {
    stop(running, attempt);
    if (caller) caller.runInAsyncScope(proceed, undefined, call, subscriber);
    else proceed(call, subscriber);
  };
  const fail = (error: unknown): void => {
    if (running.closed) return;
    attempt.threw(error);
    giveUp();
  };
  subscriber.add(running);
  if (attempt.isInterrupted) return giveUp();
  if (call.mayInterrupt(attempt)) {
    // Through a promise made here, so that the fallback runs in the subscriber's async context.
    let interrupted: () => void;
    void new Promise<void>((resolve) => (interrupted = resolve)).then(giveUp);
    const onInterrupt = (): void => {
      stop(running, attempt);
      interrupted();
    };
    attempt.onInterrupt = onInterrupt;
  }
  // Linked before it subscribes, so that an endless synchronous source stops when the consumer has had enough.
  new Observable((inner) => {
    running.add(inner);
    toObservable(call.invoke(attempt)).subscribe(inner);
  }).subscribe({
    next(value) {
      if (attempt.emitted(value)) subscriber.next(value);
      else giveUp();
    },
    error: fail,
    complete() {
      attempt.end();
      subscriber.complete();
    },
  });
}

/** A teardown that throws has no caller to throw to: it would end the process from a timer, or lose the answer. */
function stop(running: Subscription, { resource: { runtime, name } }: Attempt): void {
  try {
    running.unsubscribe();
  } catch (error) {
    runtime.warnOnce(
      `teardown ${name}`,
      `The teardown of a stream of ${quote(name)} threw: ${quote(messageOf(error))}`,
    );
  }
}

function answer(call: Call, subscriber: Subscriber<unknown>): void {
  if (subscriber.closed) return;
  try {
    toObservable(call.answer()).subscribe(subscriber);
  } catch (error) {
    subscriber.error(error);
  }
}

function toObservable(result: unknown): Observable<unknown> {
  if (isObservable(result)) return result;
  return isThenable(result) ? from(result) : of(result);
}
