import { FailedLookup } from '../../kernel/request-view.js';
import type { Clock } from '../../kernel/time/clock.js';
import { isThenable } from '../../kernel/util/promises.js';
import { messageOf, quote } from '../../kernel/util/text.js';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a method's parameters, or a request and its context
export type LookupFunction<Result = unknown> = (this: any, ...args: any[]) => Result | PromiseLike<Result>;

/** A function of the user's that gives a value for a rule. */
export interface Lookup {
  /** Names it in errors. */
  readonly label: string;
  readonly read: LookupFunction;
}

const LOOKUP_TIMEOUT_MS = 5000;

/** The value or a `FailedLookup`, or if the function is async a promise of one of them. */
export function lookUp({ label, read }: Lookup, self: unknown, args: readonly unknown[], clock: Clock): unknown {
  let value: unknown;
  try {
    value = Reflect.apply(read, self, args);
  } catch (error) {
    return failure(label, error);
  }
  if (!isThenable(value)) return checked(label, value);
  return new Promise((resolve) => {
    const giveUp = (): void =>
      resolve(new FailedLookup(new Error(`${label} gave no answer in ${LOOKUP_TIMEOUT_MS} ms.`)));
    const timer = clock.setTimer(LOOKUP_TIMEOUT_MS, giveUp, true);
    const settle = (result: unknown): void => (timer.cancel(), resolve(result));
    value.then(
      (awaited) => settle(checked(label, awaited)),
      (error) => settle(failure(label, error)),
    );
  });
}

function checked(label: string, value: unknown): unknown {
  if (value === undefined || value === null) return undefined;
  if (typeof value !== 'object' && typeof value !== 'function' && typeof value !== 'symbol') return value;
  const found = `${label} returned a value of type ${quote(typeof value)}`;
  return new FailedLookup(new TypeError(`${found}, but must return text, a number or undefined.`));
}

function failure(label: string, cause: unknown): FailedLookup {
  // Nest's HttpException, by which the function chooses the answer.
  if (typeof (cause as { getStatus?: unknown } | undefined)?.getStatus === 'function') return new FailedLookup(cause);
  return new FailedLookup(new Error(`${label} threw, so the call cannot be judged: ${messageOf(cause)}`, { cause }));
}
