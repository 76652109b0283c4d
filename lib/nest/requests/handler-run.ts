import type { CallHandler } from '@nestjs/common';
import type { Observer, Subscriber, Subscription } from 'rxjs';
import type { Attempt } from '../../kernel/attempt.js';
import type { Outcome } from '../../kernel/errors/outcome.js';
import { ALL_ROUTES } from '../../rules/registry.js';
import type { Exchange } from './exchange.js';
import type { InboundCall } from './inbound-call.js';
import type { Passage } from './passage.js';

const NONE: readonly Attempt[] = [];

/** Follows a handler and its response, and frees the request's slots when both are over. */
export class HandlerRun implements Observer<unknown> {
  private attempts = NONE;
  private subscription: Subscription | undefined = undefined;
  private isRunning = false;
  private isAwaitingResponse: boolean;
  private hasResponded = false;
  private hasEmitted = false;
  private hasTimedOut = false;

  constructor(
    private readonly exchange: Exchange,
    private readonly subscriber: Subscriber<unknown>,
    private inbound: InboundCall | undefined,
  ) {
    this.isAwaitingResponse = exchange.route.handler.transport.hasResponse === true;
  }

  start(passage: Passage, next: CallHandler): void {
    const { attempts } = passage;
    if (this.subscriber.closed) return void passage.undo(undefined);
    for (const attempt of attempts) {
      // The route's time ran out while the request waited for `*`.
      if (attempt.isInterrupted) {
        passage.undo(attempt.error);
        throw this.exchange.publish(attempt.error);
      }
      if (attempt.plan.timeout === undefined) continue;
      const onInterrupt = (error: unknown): unknown => attempt.outcome === 'timeout' && this.timedOut(error);
      attempt.onInterrupt = onInterrupt;
    }
    this.attempts = attempts;
    this.isRunning = true;
    this.exchange.watch();
    this.subscription = next.handle().subscribe(this);
  }

  next(value: unknown): void {
    if (this.hasTimedOut) return this.stop();
    this.hasEmitted = true;
    if (!this.isAwaitingResponse) this.responded(false);
    this.subscriber.next(value);
  }

  error(error: unknown): void {
    const isMistake = this.exchange.route.handler.transport.isMistake?.(error);
    for (const attempt of this.attempts) {
      if (isMistake) attempt.end();
      else attempt.threw(error);
    }
    this.ended();
    if (!this.subscriber.closed) this.subscriber.error(this.exchange.publish(error));
  }

  complete(): void {
    this.ended();
    this.subscriber.complete();
  }

  /** From here on, only the route's own resource counts the request. */
  responded(hasFailed: boolean): void {
    if (this.hasResponded || this.hasTimedOut) return;
    this.hasResponded = true;
    for (const attempt of this.attempts) {
      if (hasFailed) attempt.fail();
      if (attempt.resource.name === ALL_ROUTES) attempt.end();
      else attempt.emitted(undefined);
    }
    this.leaveSystem();
  }

  finished(): void {
    this.isAwaitingResponse = false;
    if (!this.isRunning) this.release();
  }

  interrupt(outcome: Outcome, reason: unknown): void {
    for (const attempt of this.attempts) {
      if (outcome === 'cancelled') attempt.aborted(reason);
      else attempt.interrupt(outcome, reason);
    }
    this.exchange.abort(reason);
  }

  /** Nest wants no more: the request is answered or refused, or its client has left a stream. */
  unsubscribed(reason: unknown): void {
    if (this.hasTimedOut) return;
    if (this.attempts === NONE) this.exchange.stopWaiting();
    else if (!this.isRunning) return;
    else this.interrupt('cancelled', reason);
    this.stop();
  }

  private timedOut(error: unknown): void {
    if (this.hasTimedOut) return;
    this.hasTimedOut = true;
    this.interrupt('timeout', error);
    this.subscriber.error(this.exchange.publish(error));
    // Unsubscribing would not stop a promise, and only hide its end.
    if (this.exchange.route.isStream || this.hasEmitted || this.exchange.body) this.stop();
  }

  private stop(): void {
    this.subscription?.unsubscribe();
    const { body } = this.exchange;
    const end = (): void => this.ended();
    if (body === undefined || this.hasEmitted) end();
    else body.then(end, end);
  }

  private ended(): void {
    this.isRunning = false;
    this.leaveSystem();
    if (!this.isAwaitingResponse) this.release();
  }

  private release(): void {
    for (const attempt of this.attempts) attempt.end();
  }

  private leaveSystem(): void {
    this.inbound?.release();
    this.inbound = undefined;
  }
}
