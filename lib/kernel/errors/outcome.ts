import { type Expectation, FUNCTION, type OptionSpec } from '../util/options.js';
import { BlockException } from './exceptions.js';

/** A class, for `instanceof`. */
export type ErrorClass = abstract new (...args: never[]) => unknown;

/* eslint-disable @typescript-eslint/no-explicit-any -- so that a predicate can declare the type it expects */
/** Which errors are failures. By default all are, except a caller's mistake (most 4xx statuses). */
export interface ErrorPolicy {
  /** Only errors of these classes are failures. */
  exceptionsToTrace?: readonly ErrorClass[];
  /** Errors of these classes never are. Wins over `exceptionsToTrace` and `isFailure`. */
  exceptionsToIgnore?: readonly ErrorClass[];
  /** Decides for the errors that neither list names. */
  isFailure?(error: any): boolean;
}

/** What counts as a failure, and which failures are repeated. */
export interface FailurePolicy extends ErrorPolicy {
  /** Marks a result as a failure, for clients that report errors without throwing. */
  isFailedResult?(value: any): boolean;
  /** Narrows the failures that a `retry` rule repeats. */
  retryIf?(error: any): boolean;
}
/* eslint-enable @typescript-eslint/no-explicit-any */

const ERROR_CLASSES: Expectation = [
  (value) => Array.isArray(value) && value.every((item) => typeof item === 'function' && item.prototype),
  'a list of error classes',
];

export const ERROR_POLICY_OPTIONS: OptionSpec<ErrorPolicy> = {
  exceptionsToTrace: ERROR_CLASSES,
  exceptionsToIgnore: ERROR_CLASSES,
  isFailure: FUNCTION,
};

export const FAILURE_POLICY_OPTIONS: OptionSpec<FailurePolicy> = {
  ...ERROR_POLICY_OPTIONS,
  isFailedResult: FUNCTION,
  retryIf: FUNCTION,
};

export type Outcome =
  /** Also when the body threw a caller's mistake. */
  | 'success'
  | 'failure'
  | 'timeout'
  /** By a rule of this resource. */
  | 'refused'
  /** The body threw the refusal of a resource that it called. */
  | 'inner-refusal'
  /** By the caller, or for input that no rule could judge. */
  | 'cancelled';

export function isFailed(outcome: Outcome): boolean {
  return outcome === 'failure' || outcome === 'timeout';
}

/** @param isMistake Whether the caller's transport has shown the error to be the caller's own fault. */
export function classify(error: unknown, own: ErrorPolicy, defaults: ErrorPolicy, isMistake: boolean): Outcome {
  if (error instanceof BlockException) return 'inner-refusal';
  const isFailure = verdictOf(error, own) ?? verdictOf(error, defaults) ?? !(isMistake || isCallersMistake(error));
  return isFailure ? 'failure' : 'success';
}

/** Undefined if the policy has no opinion. */
function verdictOf(error: unknown, policy: ErrorPolicy): boolean | undefined {
  const matches = (errorClass: ErrorClass): boolean => error instanceof errorClass;
  if (policy.exceptionsToIgnore?.some(matches)) return false;
  if (policy.exceptionsToTrace?.some(matches)) return true;
  if (policy.isFailure) return Boolean(policy.isFailure(error));
  return policy.exceptionsToTrace && false;
}

interface HttpLikeError {
  getStatus?: () => unknown;
  status?: unknown;
  statusCode?: unknown;
  response?: { status?: unknown };
}

// From an HTTP client these mean that our own credentials are wrong, which no caller can mend.
const OUR_CREDENTIALS: readonly unknown[] = [401, 403, 407];

export function isCallersMistake(error: unknown): boolean {
  if (typeof error !== 'object' || error === null) return false;
  const http = error as HttpLikeError;
  // An HttpException's `response` is the body it will send, and not a reply that we received.
  if (typeof http.getStatus === 'function') return isMistakeStatus(http.getStatus());
  if (OUR_CREDENTIALS.includes(http.response?.status)) return false;
  return isMistakeStatus([http.response?.status, http.status, http.statusCode].find(Number.isInteger));
}

export function isMistakeStatus(status: unknown): boolean {
  return typeof status === 'number' && status >= 400 && status < 500 && status !== 408 && status !== 429;
}
