import type { Priority } from '../../algorithms/overload/pacer.js';
import type { Engine } from '../../core/engine.js';
import { admit } from '../../kernel/admission.js';
import { Attempt } from '../../kernel/attempt.js';
import { Call } from '../../kernel/call.js';
import { type CallContext, NO_CONTEXT } from '../../kernel/context.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import type { Operation } from '../../kernel/operation.js';
import type { Answer, ClientListener } from '../transports/transport.js';

/** Where an HTTP request keeps its `InboundCall`. */
export const INBOUND = Symbol.for('nestjs-sentinel.inbound');

const NO_BODY: Operation = { invoke() {} };
const NO_ARGS: readonly unknown[] = [];
const CONTEXTS: Record<Priority, CallContext> = {
  low: { ...NO_CONTEXT, priority: 'low' },
  normal: NO_CONTEXT,
  critical: { ...NO_CONTEXT, priority: 'critical' },
};

/** A request in the system stage. It counts until its response begins, or else until its handlers have ended. */
export class InboundCall implements ClientListener {
  /** Set if the request is shed. */
  readonly refusal: BlockException | undefined;
  private readonly attempt: Attempt;
  private handlers = 0;
  private isAnswered = false;

  constructor(engine: Engine, priority: Priority) {
    this.attempt = new Attempt(new Call(engine.inbound, NO_BODY, undefined, NO_ARGS, CONTEXTS[priority], 1, false));
    this.refusal = admit(this.attempt) ? undefined : (this.attempt.error as BlockException);
  }

  hold(): this {
    this.handlers++;
    return this;
  }

  release(): void {
    this.handlers--;
    this.endIfOver();
  }

  left(): void {
    if (!this.isAnswered) this.attempt.outcome = 'cancelled';
    this.finished();
  }

  responded(answer: Answer): void {
    if (answer === 'failure') this.attempt.fail();
    this.finished();
  }

  finished(): void {
    this.isAnswered = true;
    this.endIfOver();
  }

  private endIfOver(): void {
    const { attempt } = this;
    if (!this.isAnswered || this.handlers > 0 || attempt.hasResponded || this.refusal !== undefined) return;
    attempt.respond();
    attempt.end();
    attempt.resource.runtime.inboundLatency.add(attempt.latencyMs, attempt.startedAt + attempt.latencyMs);
  }
}
