import type { AsyncResource } from 'node:async_hooks';
import type { Call } from './call.js';
import { type CallContext, checkCount, type Entry } from './context.js';
import { followsDeparture } from './errors/departure.js';
import { FailedResultException } from './errors/exceptions.js';
import { classify, type Outcome } from './errors/outcome.js';
import type { Charge, Deadline, Gate, Permit } from './permit.js';
import type { Plan } from './plan.js';
import type { Check, Denial, Grant, Listener } from './policy.js';
import type { Resource } from './runtime/resource.js';
import type { Scope } from './stats/scope.js';
import { type Abortable, unwatchAbort, watchAbort } from './util/abort.js';
import { messageOf, quote } from './util/text.js';

/** An attempt goes through these phases in order. A step that is asked for a second time does nothing. */
const PENDING = 0;
const RUNNING = 1;
const RESPONDED = 2;
const CONCLUDED = 3;
const RELEASED = 4;

// Not NaN, for which V8 would allocate a box in every attempt.
const NOT_YET = undefined as unknown as number;

// Made once, because an abort without a reason would capture a stack each time.
const DISCARDED = new DOMException('The result of this attempt was discarded.', 'AbortError');

/** One try at a call, from its arrival to the real end of its body. */
export class Attempt implements Entry, Abortable {
  readonly resource: Resource;
  readonly context: CallContext;
  plan: Plan;
  /** What this attempt costs. The next attempt starts from the call's cost again. */
  count: number;
  grants: Grant | undefined = undefined;
  charges: Charge | undefined = undefined;
  /** What a waiting attempt has yet to pass, from the last to the first. */
  gates: Gate[] | undefined = undefined;
  denial: Denial | undefined = undefined;
  /** The check that is keeping it waiting, which answers for it if the runtime closes. */
  waitsFor: Check | undefined = undefined;
  waitedMs = 0;
  startedAt = NOT_YET;
  latencyMs = NOT_YET;
  /** Its place among all the attempts that have started. */
  sequence = 0;
  outcome: Outcome = 'success';
  error: unknown = undefined;
  /** Whether a stream has passed a value on, after which it cannot be repeated. */
  hasEmitted = false;
  /** Whether it has ended for its caller ahead of its body. */
  isInterrupted = false;
  /** Called when the caller must stop waiting for a body that is still running. */
  onInterrupt: ((error: unknown) => void) | undefined = undefined;
  /** Set if the attempt may be refused outside its caller's async context. */
  caller: AsyncResource | undefined = undefined;
  private phase = PENDING;
  private isMarkedFailed = false;
  private permits: Permit | undefined = undefined;
  private deadline: Deadline | undefined = undefined;
  private listeners: Listener[] | undefined = undefined;
  private scopes: Scope[] | undefined = undefined;
  private controller: AbortController | undefined = undefined;

  constructor(readonly call: Call) {
    this.resource = call.resource;
    this.context = call.context;
    this.count = call.count;
    this.plan = call.currentPlan();
  }

  get isWaiting(): boolean {
    return this.waitsFor !== undefined;
  }

  get hasResponded(): boolean {
    return this.phase >= RESPONDED;
  }

  get isReleased(): boolean {
    return this.phase === RELEASED;
  }

  /** The outcome for statistics and rules. `fail()` changes this, and not what the caller gets. */
  get countedOutcome(): Outcome {
    return this.isMarkedFailed ? 'failure' : this.outcome;
  }

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.isInterrupted) this.controller.abort(this.error);
    return this.controller.signal;
  }

  exit(error?: unknown): void {
    if (error === undefined || error === null) this.end();
    else this.threw(error);
  }

  fail(): void {
    this.isMarkedFailed = true;
  }

  settle(count: number): void {
    const change = checkCount(count, this.resource.name) - this.count;
    this.count = count;
    const now = this.resource.clock.now();
    for (let charge = this.charges; charge !== undefined; charge = charge.nextCharge) charge.settle(change, now);
  }

  [Symbol.dispose](): void {
    this.end();
  }

  /** @param _owner The resource whose rule gives the permit. */
  addPermit(permit: Permit, _owner: Resource): void {
    permit.nextPermit = this.permits;
    this.permits = permit;
  }

  addCharge(charge: Charge): void {
    charge.nextCharge = this.charges;
    this.charges = charge;
  }

  addGate(gate: Gate): void {
    if (this.gates === undefined) this.gates = [gate];
    else this.gates.push(gate);
  }

  /** The listener hears of this attempt's response, outcome and release. */
  listen(listener: Listener): void {
    (this.listeners ??= []).push(listener);
  }

  start(now: number): void {
    const { resource, context } = this;
    const { startListeners, timeout } = this.plan;
    this.phase = RUNNING;
    this.startedAt = now;
    this.sequence = ++resource.runtime.sequence;
    for (let index = 0; index < startListeners.length; index++) startListeners[index].onStart(this, now);
    if (timeout !== undefined) this.deadline = timeout.start(this);
    this.scopes = resource.started(this, now);
    if (context.signal !== undefined) watchAbort(context.signal, this);
  }

  /** The attempt will never start. */
  reject(outcome: Outcome, error: unknown): false {
    this.outcome = outcome;
    this.error = error;
    if (!this.isWaiting) return false;
    const now = this.resource.clock.now();
    for (let charge = this.charges; charge !== undefined; charge = charge.nextCharge) charge.cancel(now);
    this.releasePermits(now);
    return false;
  }

  /** Takes back an admission whose body has not run. */
  revoke(): void {
    this.settle(0);
    this.outcome = 'cancelled';
    this.end();
    this.resource.stats.revoked();
  }

  /** The body gave its result. False if that counts as a failure, which `error` then holds. */
  returned(value: unknown): boolean {
    const isAccepted = this.accepts(value);
    this.end();
    return isAccepted;
  }

  /** A stream gave a value. False if that counts as a failure, which `error` then holds. */
  emitted(value: unknown): boolean {
    if (!this.accepts(value)) return false;
    this.hasEmitted ||= !this.isInterrupted;
    this.respond();
    return true;
  }

  respond(): void {
    if (this.phase === RUNNING) this.reportResponse(this.resource.clock.now());
  }

  threw(error: unknown): void {
    this.noteError(error);
    this.end();
  }

  /** Decides the outcome, without ending the attempt. */
  noteError(error: unknown, isMistake = false): void {
    if (this.isInterrupted) return;
    const { operation, args } = this.call;
    const judge = (): Outcome =>
      followsDeparture(error, args)
        ? 'cancelled'
        : classify(error, operation, this.resource.runtime.errorPolicy, isMistake);
    this.error = error;
    this.outcome = this.consult(judge, 'failure');
  }

  aborted(reason: unknown): void {
    this.interrupt(this.hasResponded ? 'success' : 'cancelled', reason);
  }

  /** Ends the attempt for its caller. The body is told to stop, and keeps its slots until it has. */
  interrupt(outcome: Outcome, error: unknown): void {
    if (this.phase >= CONCLUDED) return;
    this.outcome = outcome;
    this.error = error;
    this.isInterrupted = true;
    this.resource.stats.overdue++;
    this.conclude(this.resource.clock.now());
    this.onInterrupt?.(error);
    this.controller?.abort(error);
  }

  /** The body has really ended. */
  end(): void {
    if (this.phase === RELEASED) return;
    const { resource } = this;
    if (this.isPlainSuccess && resource.skipsTiming(this)) return this.endUntimed();
    const now = resource.clock.now();
    resource.released(this.scopes);
    if (this.isInterrupted) resource.stats.overdue--;
    this.conclude(now, RELEASED);
    // Last, so that a queued call sees the breaker that this one may have opened.
    if (this.permits !== undefined) this.releasePermits(now);
    if (this.listeners !== undefined) this.notify(this.listeners, 'onRelease', now);
    if (resource.listeners.length > 0) this.notify(resource.listeners, 'onRelease', now);
  }

  /** Nobody will read the attempt's result, so whatever it keeps open, such as a response's body, can close. */
  discard(): void {
    this.controller?.abort(DISCARDED);
  }

  /** Stops the timeout while an admitted attempt has to wait for something more, such as a thread. */
  pauseTiming(): void {
    this.deadline?.stop();
  }

  /** Starts the latency and the timeout afresh. The time so far counts as waiting. */
  restartTiming(): void {
    const now = this.resource.clock.now();
    this.waitedMs += now - this.startedAt;
    this.startedAt = now;
    this.deadline?.restart();
  }

  /** Takes over the signal that the body was given under another attempt. */
  inheritSignal(earlier: Attempt): void {
    this.controller = earlier.controller;
  }

  /** Runs a predicate of the user's. One that throws must not take the attempt's slots with it. */
  consult<T>(predicate: () => T, ifItThrows: T): T {
    try {
      return predicate();
    } catch (error) {
      const { runtime, name } = this.resource;
      runtime.warnOnce(`predicate ${name}`, `A predicate of ${quote(name)} threw: ${messageOf(error)}`);
      return ifItThrows;
    }
  }

  private endUntimed(): void {
    const { resource } = this;
    this.phase = RELEASED;
    this.deadline?.stop();
    resource.released(this.scopes);
    resource.concluded(this, resource.latestAt);
  }

  /** A success that hands no slot on, and that nobody is listening for. */
  private get isPlainSuccess(): boolean {
    const isObserved = this.permits !== undefined || this.listeners !== undefined || this.context.signal !== undefined;
    return this.phase === RUNNING && !isObserved && this.outcome === 'success' && !this.isMarkedFailed;
  }

  /** False if the result counts as a failure. */
  accepts(value: unknown): boolean {
    return this.call.operation.isFailedResult === undefined || this.isInterrupted || this.judge(value);
  }

  private judge(value: unknown): boolean {
    if (!this.consult(() => this.call.operation.isFailedResult!(value), true)) return true;
    this.outcome = 'failure';
    this.error = new FailedResultException(value);
    return false;
  }

  private conclude(now: number, phase = CONCLUDED): void {
    const before = this.phase;
    this.phase = phase;
    if (before >= CONCLUDED) return;
    if (before === RUNNING) this.reportResponse(now);
    if (this.context.signal !== undefined) unwatchAbort(this.context.signal, this);
    this.resource.concluded(this, now);
    if (this.listeners !== undefined) this.notify(this.listeners, 'onOutcome', now);
  }

  private reportResponse(now: number): void {
    if (this.phase === RUNNING) this.phase = RESPONDED;
    this.latencyMs = now - this.startedAt;
    this.deadline?.stop();
    this.resource.responded(this, now);
    if (this.listeners !== undefined) this.notify(this.listeners, 'onResponse', now);
  }

  protected releasePermits(now: number): void {
    for (let permit = this.permits; permit !== undefined; permit = permit.nextPermit) permit.release(now);
  }

  private notify(listeners: readonly Listener[], event: keyof Listener, now: number): void {
    for (const listener of listeners) listener[event]?.(this, now);
  }
}
