import { admit } from './admission.js';
import { Attempt } from './attempt.js';
import { type CallContext, type CallOptions, checkCount, contextOf } from './context.js';
import { type BlockException, FailedResultException } from './errors/exceptions.js';
import { isFailed } from './errors/outcome.js';
import type { Handler, Operation } from './operation.js';
import type { Plan } from './plan.js';
import type { Check, Denial } from './policy.js';
import { streamKindOf } from './runners/streams.js';
import type { Resource } from './runtime/resource.js';
import { Backoff } from './waiting/backoff.js';
import type { Waiter } from './waiting/waiter.js';

/** An attempt that has started and whose body must now run, or undefined if the call has no more attempts. */
export type Step = Attempt | undefined;

/**
 * One call of an operation. It owns its attempts: it decides whether there is another, and who answers if none gave a
 * result. A runner asks it for `next` until an attempt succeeds, and only adapts the kind of result.
 */
export class Call {
  /** The latest attempt. */
  attempt: Attempt | undefined = undefined;
  attempts = 0;
  /** The latest attempt that is being repeated. */
  private failed: Attempt | undefined = undefined;
  /** The attempt whose body ran last. */
  private invoked: Attempt | undefined = undefined;
  /** The latest wait for a turn or pause before a retry. */
  private wait: Waiter | Backoff | undefined = undefined;

  constructor(
    readonly resource: Resource,
    readonly operation: Operation,
    readonly self: unknown,
    readonly args: readonly unknown[],
    readonly context: CallContext,
    readonly count: number,
    public mayWait: boolean,
  ) {}

  /** The attempt that answers for the call. A refused retry gives way to the real failure before it. */
  get decisiveAttempt(): Attempt {
    return this.attempt!.outcome === 'refused' ? (this.failed ?? this.attempt!) : this.attempt!;
  }

  /** The policies in force now. */
  currentPlan(): Plan {
    return this.resource.planFor(this.context);
  }

  /** The resource that a check's refusals and waits are counted on. */
  resourceOf(_check: Check): Resource {
    return this.resource;
  }

  /** Whether the caller will come back by itself after this denial, which is then no refusal to count or announce. */
  waitsOut(_denial: Denial): boolean {
    return false;
  }

  /** Whether something may end a running attempt ahead of its body. */
  mayInterrupt(attempt: Attempt): boolean {
    return attempt.plan.timeout !== undefined || this.context.signal !== undefined;
  }

  /** Admits the first attempt or, after a failure, a retry. A promise only if the call has to wait. */
  next(): Step | Promise<Step> {
    return this.attempt === undefined ? this.admitAttempt() : this.retry(this.attempt);
  }

  /** Runs the body under an attempt that `next` has given. */
  invoke(attempt: Attempt): unknown {
    // Its turn came, and the caller left before it could be used.
    if (attempt.isInterrupted) throw attempt.error;
    // Not sooner, since the failed result goes to the caller after all if the retry is refused.
    this.invoked?.discard();
    this.invoked = attempt;
    if (attempt.waitedMs > 0) noteRealStart(attempt);
    return this.operation.invoke(this.self, this.args, attempt);
  }

  /** Stops whatever the call is doing, because nobody wants its result any more. */
  cancel(reason: unknown): void {
    this.mayWait = false;
    if (this.wait?.isLinked) this.wait.aborted(reason);
    else if (this.attempt?.sequence) this.attempt.aborted(reason);
  }

  /** The handler's answer for a call that has no more attempts, or else what `fail` makes of its error. */
  answer(fail: (error: unknown) => unknown = rethrow): unknown {
    const { outcome, error } = this.decisiveAttempt;
    const { blockHandler, fallback } = this.operation;
    if (outcome === 'cancelled') this.invoked?.discard();
    if (outcome === 'success' || outcome === 'cancelled') return fail(error);
    if (outcome === 'refused' && blockHandler !== undefined) return blockHandler(this.self, this.args, error);
    if (fallback === undefined) return error instanceof FailedResultException ? error.result : fail(error);
    // A caller who is not allowed must not be handed cached data.
    if (!isFailed(outcome) && (error as BlockException).status === 403) return fail(error);
    return this.fallBack(fallback, error);
  }

  createAttempt(): Attempt {
    return new Attempt(this);
  }

  private admitAttempt(): Step | Promise<Step> {
    const attempt = (this.attempt = this.createAttempt());
    this.attempts++;
    const admission = admit(attempt);
    if (typeof admission === 'boolean') return admission ? attempt : undefined;
    return (this.wait = admission).turn;
  }

  private retry(failed: Attempt): Promise<Step> | undefined {
    const { runtime, clock } = this.resource;
    const { retrier } = failed.plan;
    if (retrier === undefined || !isFailed(failed.outcome) || failed.hasEmitted) return undefined;
    if (!this.mayWait || runtime.isClosed || this.context.signal?.aborted) return undefined;
    const delayMs = retrier.backoffMs(failed, clock.now());
    if (delayMs === undefined) return undefined;
    this.failed = failed;
    const backoff = (this.wait = new Backoff(failed, delayMs));
    return backoff.elapsed.then((hasElapsed) => (hasElapsed && this.mayWait ? this.admitAttempt() : undefined));
  }

  private fallBack(fallback: Handler, error: unknown): unknown {
    const { runtime, name, stats } = this.resource;
    stats.fallbacks++;
    if (runtime.events.listeners > 0) runtime.events.emit({ type: 'fallback', resource: name, error });
    if (!(error instanceof FailedResultException)) return fallback(this.self, this.args, error);
    // The fallback may read the failed result, or pass it on, also as part of a stream.
    const discardUnlessUsed = (answer?: unknown): void => {
      if (answer !== error.result && streamKindOf(answer) === undefined) this.invoked?.discard();
    };
    let answer: unknown;
    try {
      return (answer = fallback(this.self, this.args, error));
    } finally {
      if (answer instanceof Promise) answer.then(discardUnlessUsed, discardUnlessUsed);
      else discardUnlessUsed(answer);
    }
  }
}

/** Throws if the call's own data is unusable. */
export function createCall(
  resource: Resource,
  operation: Operation,
  self: unknown,
  args: readonly unknown[],
  options: CallOptions | undefined,
  CallClass = Call,
): Call {
  const { runtime, name } = resource;
  let count = 1;
  if (options?.count !== undefined) count = checkCount(options.count, name);
  else if (operation.cost !== undefined) count = checkCount(operation.cost(self, args), name);
  const context = contextOf(options, operation.inbound, runtime.currentContext);
  return new CallClass(resource, operation, self, args, context, count, !runtime.isClosed);
}

/** Calls that get their turn together run one after the other, and a body that blocks delays the rest. */
function noteRealStart({ charges, resource: { clock } }: Attempt): void {
  // A clock without an event loop has started each call at its own time, whenever the bodies run.
  if (clock.watchLoop === undefined) return;
  for (let charge = charges; charge !== undefined; charge = charge.nextCharge) charge.delayStart?.(clock.now());
}

function rethrow(error: unknown): never {
  throw error;
}
