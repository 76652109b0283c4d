import type { Priority } from '../algorithms/overload/pacer.js';
import { type RequestView, SuppliedRequest } from './request-view.js';
import { ANYTHING, type Expectation, type OptionSpec } from './util/options.js';
import { quote } from './util/text.js';

/** What is known about one call. */
export interface CallOptions {
  /** The values that `paramIdx` picks from. */
  args?: readonly unknown[];
  /** The values that a `paramPath` reads in the place of the current request's, such as `{ user: { id } }`. */
  request?: object;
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
  request: [(value) => typeof value === 'object', 'an object'],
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
  const isOwn = call !== undefined && (call.origin || call.entrance || call.inbound || call.signal || call.request);
  return inbound || isOwn ? contextWithin(around, call, inbound) : around;
}

function contextWithin(around: CallContext, call: CallOptions | undefined, inbound: boolean | undefined): CallContext {
  return {
    origin: call?.origin || around.origin,
    entrance: call?.entrance || around.entrance,
    // A request has been through the system rules already, whatever it goes on to call.
    inbound: (call?.inbound ?? inbound) === true && !around.request?.isServed,
    signal: call?.signal ?? around.signal,
    request: call?.request ? new SuppliedRequest(call.request, around.request) : around.request,
    priority: around.priority,
  };
}

export function checkCount(count: unknown, resource: string): number {
  if (typeof count === 'number' && count >= 0 && count < Infinity) return count;
  throw new RangeError(`The cost of a call to ${quote(resource)} is ${quote(count)}, but must be a number, 0 or more.`);
}
