import type { Priority } from '../algorithms/overload/pacer.js';
import { ANYTHING, type Expectation, type OptionSpec } from './util/options.js';
import { quote } from './util/text.js';

/** What is known about one call. */
export interface CallOptions {
  /** The values that `paramIdx` picks from. */
  args?: readonly unknown[];
  /** Who is calling, for `limitApp` and `authority` rules. */
  origin?: string;
  /** The way in, for `chain` rules. */
  entrance?: string;
  /** What the call costs against rate limits. Default 1. */
  count?: number;
  /** Whether `system` rules apply. Default false. */
  inbound?: boolean;
  /** Cancels the call. */
  signal?: AbortSignal;
}

const NAME: Expectation = [(value) => value === null || typeof value === 'string', 'a string'];

export const CALL_OPTIONS: OptionSpec<CallOptions> = {
  args: [(value) => value === null || Array.isArray(value), 'a list'],
  origin: NAME,
  entrance: NAME,
  count: ANYTHING,
  inbound: ANYTHING,
  signal: [(value) => value === null || typeof (value as AbortSignal).throwIfAborted === 'function', 'an AbortSignal'],
};

/** An admitted call. */
export interface Entry extends Disposable {
  /** How long the call waited before it was admitted, in ms. */
  readonly waitedMs: number;
  /** Aborts on a timeout, when the caller cancels, and when a retry or a fallback replaces the attempt's result. */
  readonly signal: AbortSignal;
  /** Ends the call, once however often it is called. An error is judged as if the body had thrown it. */
  exit(error?: unknown): void;
  /** Marks the call as failed, without ending it. */
  fail(error?: unknown): void;
  /** Corrects the call's cost to `count`, once it is known. */
  settle(count: number): void;
}

/** The request that a call serves, as rules see it. */
export interface RequestView {
  /** The value at a path such as `['headers', 'x-api-key']`. */
  read(path: readonly string[]): unknown;
  /** Whether the app has turned the request away. If it has no key, no rule counts it. */
  readonly isRejected: boolean;
}

export interface CallContext {
  readonly origin: string;
  readonly entrance: string;
  readonly inbound: boolean;
  readonly signal: AbortSignal | undefined;
  readonly request: RequestView | undefined;
  readonly priority: Priority;
}

/** Sentinel's name for the entrance of a call that names none. */
export const DEFAULT_ENTRANCE = 'sentinel_default_context';

export const NO_CONTEXT: CallContext = {
  origin: '',
  entrance: DEFAULT_ENTRANCE,
  inbound: false,
  signal: undefined,
  request: undefined,
  priority: 'normal',
};

export function contextOf(
  call: CallOptions | undefined,
  inbound: boolean | undefined,
  around: CallContext,
): CallContext {
  if (!inbound && (call === undefined || !(call.origin || call.entrance || call.inbound || call.signal))) return around;
  return contextWithin(around, call, inbound);
}

function contextWithin(around: CallContext, call: CallOptions | undefined, inbound: boolean | undefined): CallContext {
  return {
    origin: call?.origin || around.origin,
    entrance: call?.entrance || around.entrance,
    // A request has been through the system rules already, whatever it goes on to call.
    inbound: (call?.inbound ?? inbound) === true && around.request === undefined,
    signal: call?.signal ?? around.signal,
    request: around.request,
    priority: around.priority,
  };
}

export function checkCount(count: unknown, resource: string): number {
  if (typeof count === 'number' && count >= 0 && count < Infinity) return count;
  throw new RangeError(`The cost of a call to ${quote(resource)} is ${quote(count)}, but must be a number, 0 or more.`);
}
