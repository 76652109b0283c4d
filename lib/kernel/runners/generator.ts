import type { Attempt } from '../attempt.js';
import { type Call, createCall } from '../call.js';
import type { Runner } from '../operation.js';

type Result = Promise<IteratorResult<unknown>>;

export async function* runGenerator(...parts: Parameters<Runner>): AsyncGenerator<unknown> {
  const [resource, operation, self, args, options] = parts;
  const call = createCall(resource, operation, self, args, options);
  for (let attempt = await call.next(); attempt !== undefined; attempt = await call.next()) {
    try {
      return yield* new Iteration(call, attempt);
    } catch {
      // The attempt holds the error.
    }
  }
  const substitute = await call.answer();
  if (Symbol.asyncIterator in Object(substitute)) return yield* substitute as AsyncIterable<unknown>;
  if (substitute !== undefined) yield substitute;
}

/** Passes a generator's steps through, and tells the attempt of each. */
class Iteration implements AsyncIterableIterator<unknown> {
  private source: AsyncGenerator<unknown> | undefined;
  private rejectStep: ((error: unknown) => void) | undefined;

  constructor(
    private readonly call: Call,
    private readonly attempt: Attempt,
  ) {
    const onInterrupt = (error: unknown): void => {
      this.rejectStep?.(error);
      this.stop();
    };
    attempt.onInterrupt = onInterrupt;
    if (attempt.isInterrupted) this.stop();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(sent: unknown): Result {
    return this.step((source) => source.next(sent));
  }

  return(value: unknown): Result {
    return this.attempt.isInterrupted ? Promise.resolve({ done: true, value }) : this.step((it) => it.return(value));
  }

  throw(error: unknown): Result {
    return this.step((source) => source.throw(error));
  }

  private step(advance: (source: AsyncGenerator<unknown>) => Result): Result {
    if (this.attempt.isInterrupted) return Promise.reject(this.attempt.error);
    return new Promise((resolve, reject) => {
      this.rejectStep = reject;
      this.take(advance).then(resolve, reject);
    });
  }

  private async take(advance: (source: AsyncGenerator<unknown>) => Result): Result {
    const { attempt } = this;
    let result: IteratorResult<unknown>;
    try {
      result = await advance((this.source ??= this.call.invoke(attempt) as AsyncGenerator<unknown>));
    } catch (error) {
      attempt.threw(error);
      throw error;
    }
    if (result.done) attempt.end();
    else if (!attempt.emitted(result.value)) {
      this.stop();
      throw attempt.error;
    }
    return result;
  }

  /** A generator takes `return` only after its running step, so the slots are held until it has really stopped. */
  private stop(): void {
    const end = (): void => this.attempt.end();
    Promise.resolve(this.source?.return(undefined)).then(end, end);
  }
}
