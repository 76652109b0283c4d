import { type Call, createCall } from '../kernel/call.js';
import { CALL_OPTIONS, type CallOptions } from '../kernel/context.js';
import type { BlockException } from '../kernel/errors/exceptions.js';
import { FAILURE_POLICY_OPTIONS, type FailurePolicy } from '../kernel/errors/outcome.js';
import type { Operation } from '../kernel/operation.js';
import { withoutStream } from '../kernel/runners/streams.js';
import type { Resource } from '../kernel/runtime/resource.js';
import { checkOptions, FUNCTION, type OptionSpec } from '../kernel/util/options.js';

/** What `sentinel.run` takes: the call's details, what counts as a failure, and the handlers. */
export interface RunOptions<Blocked = unknown, Rescued = unknown> extends CallOptions, FailurePolicy {
  /** Answers when a rule refuses the call. */
  blockHandler?(error: BlockException): Blocked | PromiseLike<Blocked>;
  /** Answers when the call fails, and when it is refused if there is no `blockHandler`. */
  fallback?(error: unknown): Rescued | PromiseLike<Rescued>;
}

export const RUN_OPTIONS: OptionSpec<RunOptions> = {
  ...CALL_OPTIONS,
  ...FAILURE_POLICY_OPTIONS,
  blockHandler: FUNCTION,
  fallback: FUNCTION,
};

const NO_ARGS: readonly unknown[] = Object.freeze([]);

/** For `entry` and `acquire`, whose caller runs the body. */
const MANUAL: Operation = { invoke: () => undefined };

export function manualCall(resource: Resource, options: CallOptions | undefined, where: string): Call {
  // A misspelt `origin` or `count` would otherwise put the call past its rule without a word.
  if (options !== undefined) checkOptions(where, options, CALL_OPTIONS);
  return createCall(resource, MANUAL, undefined, argsOf(options), options);
}

/** For `run`, which passes the body in the place of `self`. */
export const RUN_BODY: Operation = { invoke: (body, _args, entry) => withoutStream(body(entry), entry) };

/** `plain` with the handlers and the predicates of `options`, which it checks. */
export function operationWith(plain: Operation, options: RunOptions | undefined, where: string): Operation {
  if (options === undefined) return plain;
  checkOptions(where, options, RUN_OPTIONS);
  const { blockHandler, fallback, exceptionsToTrace, exceptionsToIgnore, isFailure, isFailedResult, retryIf } = options;
  return {
    invoke: plain.invoke,
    blockHandler: blockHandler && ((_self, _args, error) => blockHandler(error as BlockException)),
    fallback: fallback && ((_self, _args, error) => fallback(error)),
    exceptionsToTrace,
    exceptionsToIgnore,
    isFailure,
    isFailedResult,
    retryIf,
  };
}

export function argsOf(call: CallOptions | undefined): readonly unknown[] {
  return call?.args ?? NO_ARGS;
}
