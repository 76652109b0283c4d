import type { ExecutionContext } from '@nestjs/common';
import { isObservable, lastValueFrom } from 'rxjs';
import { followsDeparture } from '../../kernel/errors/departure.js';
import { BlockException, TimeoutException } from '../../kernel/errors/exceptions.js';
import type { KindedRule } from '../../rules/needs.js';
import type { Follower, Handle, Intercept } from '../compat/enhancers.js';
import { isSentinelError, type SentinelError } from '../transports/public-error.js';
import type { Receipt } from '../transports/transport.js';
import { MAIN_LINE, type Place } from './backlog.js';
import type { Consumer } from './consumer.js';
import type { RequestScope } from './request-scope.js';
import type { WaitingEvent } from './stages.js';

/** How often a handler that fails by a timeout is run for one message. */
const MAX_TIMED_OUT_RUNS = 3;
/** The pause before a handler runs again, where the error names none. */
const DEFAULT_PAUSE_MS = 1000;

/** One event on its way to one handler. It waits where a request would be refused, and is settled exactly once. */
export class EventDelivery implements Follower, WaitingEvent {
  isExempt = false;
  private place: Place | undefined = undefined;
  private scope!: RequestScope;
  /** Set once the broker has, or must get, the message back. */
  private recall: { reason: unknown } | undefined = undefined;
  private stopHolding: (() => void) | undefined = undefined;
  private isRunning = false;
  private hasRun = false;
  private timedOutRuns = 0;
  private done!: Promise<void>;

  constructor(
    private readonly consumer: Consumer,
    private readonly context: ExecutionContext,
    private readonly receipt: Receipt,
  ) {}

  get isInLine(): boolean {
    return this.place !== undefined;
  }

  afterGuards(): true {
    return true;
  }

  run(handle: Handle, intercept: Intercept | undefined, controller: object): Promise<void> {
    return (this.done = this.deliver(handle, intercept, controller));
  }

  waitsOut(rule: KindedRule, key?: string): boolean {
    const { consumer, place } = this;
    const lineName = consumer.lineOf(rule, key);
    const hasRoom = place !== undefined || this.receipt.isKept || consumer.hasRoom;
    const waits = hasRoom && consumer.choiceFor(rule) === 'wait';
    if (!waits || place?.lineName !== lineName) this.moveTo(waits ? lineName : undefined);
    return waits;
  }

  /** For a shutdown. Resolves once the handler has ended. */
  handleNow(): Promise<unknown> {
    this.isExempt = true;
    this.interrupt();
    return this.done.catch(() => {});
  }

  private async deliver(handle: Handle, intercept: Intercept | undefined, controller: object): Promise<void> {
    try {
      for (;;) {
        const admission = this.admit();
        const refusal = admission === undefined ? undefined : await admission;
        if (this.recall !== undefined) {
          this.scope.abandon();
          return this.receipt.giveBack(this.recall.reason);
        }
        const error = refusal ?? (await this.runHandler(handle, intercept));
        if (error === undefined) return;
        if (refusal !== undefined || !this.mayRunAgain(error)) return await this.giveUp(error, controller);
        await this.pause(error);
      }
    } finally {
      this.moveTo(undefined);
      this.stopHolding?.();
      this.consumer.waiting.delete(this);
    }
  }

  /** Undefined if the event is admitted at once. Otherwise resolves when it is, or with the refusal that stands. */
  private admit(): Promise<BlockException | undefined> | undefined {
    const { consumer } = this;
    const isBehind = this.place === undefined && consumer.backlog.has(MAIN_LINE);
    if (isBehind && (this.receipt.isKept || consumer.hasRoom)) this.moveTo(MAIN_LINE);
    this.scope = consumer.open(this.context, this);
    const isFirstTry = !(isBehind && this.isInLine) && this.recall === undefined;
    const verdict = isFirstTry ? this.scope.meetMainStage() : undefined;
    return verdict === true ? undefined : this.waitForTurn(verdict);
  }

  private async waitForTurn(first: Promise<true> | undefined): Promise<BlockException | undefined> {
    this.hold();
    let delayMs: number | undefined;
    for (let verdict: true | Promise<true> | undefined = first; ; verdict = undefined) {
      if (verdict === undefined) {
        if (this.recall === undefined && !this.isExempt) await this.place!.turn(delayMs);
        if (this.recall !== undefined) return undefined;
        if (this.isExempt) this.scope = this.consumer.open(this.context, this);
      }
      try {
        await (verdict ?? this.scope.meetMainStage());
        return undefined;
      } catch (error) {
        const isInterrupted = this.recall !== undefined || (this.isExempt && followsDeparture(error, []));
        if (!isInterrupted && !(error instanceof BlockException)) throw error;
        if (!isInterrupted && !this.isInLine) return error as BlockException;
        delayMs = (error as BlockException).retryAfterMs;
      }
    }
  }

  /** Resolves with the error of ours that has kept the handler from its end. Other errors are Nest's to deal with. */
  private async runHandler(handle: Handle, intercept: Intercept | undefined): Promise<SentinelError | undefined> {
    let body: Promise<unknown> | undefined;
    this.isRunning = true;
    // One that runs again keeps its place, so that a service's limit is probed by one event at a time.
    if (!this.hasRun) this.moveTo(undefined);
    this.hasRun = true;
    try {
      const result = await this.scope.run(() => (body = handle()), intercept);
      if (isObservable(result)) await lastValueFrom(result, { defaultValue: undefined });
      return undefined;
    } catch (error) {
      if (!isSentinelError(error)) throw error;
      this.hold();
      // A handler that has timed out may still be running, and may yet succeed.
      const hasSucceeded = await body?.then((value) => !isObservable(value), () => false);
      return hasSucceeded && error instanceof TimeoutException ? undefined : error;
    } finally {
      this.isRunning = false;
    }
  }

  /** Only where the broker would deliver it again anyway, since the handler has done a part of its work. */
  private mayRunAgain(error: SentinelError): boolean {
    if (!this.receipt.isKept) return false;
    if (error instanceof TimeoutException) return ++this.timedOutRuns < MAX_TIMED_OUT_RUNS;
    return this.consumer.choiceFor(error) === 'wait';
  }

  private async pause(error: SentinelError): Promise<void> {
    const lineName = error instanceof BlockException ? this.consumer.lineOf(error) : MAIN_LINE;
    if (this.place?.lineName !== lineName) this.moveTo(lineName);
    if (this.recall === undefined) await this.place!.turn(error.retryAfterMs ?? DEFAULT_PAUSE_MS, Infinity);
  }

  private async giveUp(error: SentinelError, controller: object): Promise<void> {
    const { consumer, receipt, context } = this;
    const choice = consumer.choiceFor(error);
    this.moveTo(undefined);
    if (typeof choice !== 'function') {
      await consumer.noteDropped(error, context);
      return receipt.settle('dropped');
    }
    try {
      await choice.call(controller, error, context.getArgByIndex(0), context.getArgByIndex(1));
      receipt.settle('handled');
    } catch (failure) {
      consumer.noteFailedChoice(failure);
      if (!receipt.isKept) return consumer.noteDropped(error, context);
      await this.pause(error);
      receipt.giveBack(this.recall?.reason ?? failure);
    }
  }

  private hold(): void {
    if (this.stopHolding !== undefined) return;
    if (!this.receipt.isKept) this.consumer.waiting.add(this);
    this.isExempt ||= !this.receipt.isKept && this.consumer.isClosing;
    this.stopHolding = this.receipt.hold((reason) => {
      this.recall ??= { reason };
      this.interrupt();
    });
  }

  private interrupt(): void {
    if (this.isRunning) return;
    this.scope.left();
    this.place?.wake();
  }

  private moveTo(lineName: string | undefined): void {
    this.place?.leave();
    this.place = lineName === undefined ? undefined : this.consumer.backlog.join(lineName);
  }
}
