import { type CallHandler, type ExecutionContext, HttpException } from '@nestjs/common';
import type { Subscriber } from 'rxjs';
import type { Quota } from '../../algorithms/rate/quota.js';
import type { CallContext } from '../../kernel/context.js';
import { BlockException } from '../../kernel/errors/exceptions.js';
import { rejectSoon } from '../../kernel/util/promises.js';
import { HandlerRun } from './handler-run.js';
import { INBOUND, InboundCall } from './inbound-call.js';
import { hasRules, Passage } from './passage.js';
import { onGuardRejection, Postponement } from './postponement.js';
import { rateLimitHeaders } from './rate-limit-headers.js';
import type { RequestReader } from './request-reader.js';
import type { Requests } from './requests.js';
import type { Route } from './routes.js';
import type { Stage } from './stages.js';
import type { ClientListener, Transport } from './transport.js';

// An HttpException, so that Nest logs no crash. Made once, since nobody is left to read it.
const CLIENT_LEFT = Object.assign(new HttpException('The client has left.', 499), { name: 'AbortError' });

/** One request's way through the stages to its handler. */
export class Exchange implements ClientListener {
  hasMetEarlyRules = false;
  hasMetLateRules = false;
  private readonly transport: Transport;
  private reader!: RequestReader;
  private passage: Passage | undefined = undefined;
  private postponement: Postponement | undefined = undefined;
  private quota: Quota | undefined = undefined;
  private run: HandlerRun | undefined = undefined;
  private isWatching = false;
  private hasLeft = false;
  private isFinished = false;
  private controller: AbortController | undefined = undefined;
  private abortReason: unknown = undefined;

  constructor(
    private readonly requests: Requests,
    readonly route: Route,
    private readonly context: ExecutionContext,
  ) {
    this.transport = route.handler.transport;
  }

  /** Aborts when the client leaves, or the route's timeout is up. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.abortReason !== undefined) this.controller.abort(this.abortReason);
    return this.controller.signal;
  }

  get body(): Promise<unknown> | undefined {
    return this.transport.bodyOf?.(this.context);
  }

  /** The stage ahead of the guards. Rejects with its refusal. */
  meetEarlyRules(): true | Promise<true> {
    const { requests, route } = this;
    this.hasMetEarlyRules = true;
    if (requests.engine.contextSource === undefined && !route.gates.some(hasEarlyRules)) return true;
    const context = this.contextOf('early');
    requests.ambient.update(this.reader.request, context);
    if (!requests.hasKeyFunctions) return this.pass('early', context);
    const postponement = new Postponement(this.reader);
    const admitted = (): true => {
      if (postponement.names.length > 0) this.postponement = postponement;
      return true;
    };
    const admission = this.pass('early', { ...context, request: postponement });
    if (admission !== true || postponement.names.length > 0) {
      onGuardRejection(this.context, () => this.meetPostponedRules(true));
    }
    return admission === true ? admitted() : admission.then(admitted);
  }

  /** The stage after the guards, and then the handler. */
  serve(next: CallHandler, subscriber: Subscriber<unknown>): void {
    const fail = (error: unknown): void => subscriber.error(error);
    const early = this.hasMetEarlyRules || this.meetEarlyRules();
    const earlier = early === true ? this.meetPostponedRules(false) : early;
    if (earlier !== true) return void earlier.then(() => this.serve(next, subscriber)).catch(fail);
    const context = this.contextOf('late');
    this.requests.ambient.update(this.reader.request, context);
    const inbound = this.enterSystem();
    const run = (this.run = new HandlerRun(this, subscriber, inbound));
    const start = (): void => {
      const { ambient } = this.requests;
      const handle = (): void => run.start(this.passage!, next);
      if (ambient.isNeeded()) ambient.run(this.reader.request, context, handle);
      else handle();
    };
    subscriber.add(() => run.unsubscribed(CLIENT_LEFT));
    const admission = this.pass('late', context);
    if (admission === true) start();
    else admission.then(start).catch(fail);
  }

  /** Starts to listen for the client, once. */
  watch(): void {
    if (this.hasLeft) return this.left();
    if (this.isFinished) return this.finished();
    if (this.isWatching) return;
    this.isWatching = true;
    this.transport.watch?.(this.context, this);
  }

  stopWaiting(): void {
    this.passage?.stopWaiting(CLIENT_LEFT);
  }

  left(): void {
    this.hasLeft = true;
    this.stopWaiting();
    this.run?.interrupt('cancelled', CLIENT_LEFT);
    this.finished();
  }

  responded(hasFailed: boolean): void {
    this.run?.responded(hasFailed);
  }

  finished(): void {
    this.isFinished = true;
    this.run?.finished();
  }

  abort(reason: unknown): void {
    this.abortReason ??= reason;
    this.controller?.abort(reason);
  }

  /** Gives the error back, after reporting it if it is a refusal. */
  publish(error: unknown): unknown {
    if (error instanceof BlockException) {
      this.passage?.lengthenWait(error, this.route.gates);
      this.requests.report(error, this.reader.request);
    }
    return error;
  }

  /** The early rules that had to wait for the guards, whatever those have decided. */
  private meetPostponedRules(isRejected: boolean): true | Promise<true> {
    const { postponement } = this;
    if (postponement === undefined) return true;
    this.postponement = undefined;
    this.reader.guardsAreDone();
    const { gates, request } = postponement.resume(this.route.gates, isRejected);
    return this.pass('early', { ...this.contextOf('early'), request }, gates);
  }

  private contextOf(stage: Stage): CallContext {
    const { name, priority = 'normal' } = this.route;
    const request = this.transport.requestOf(this.context);
    if (this.reader?.request !== request) this.reader = this.requests.readerOf(request);
    if (stage === 'late') this.reader.guardsAreDone();
    // A health check must not fail for having no user.
    const wantsOrigin = stage === 'late' && (this.route.gates.length > 0 || this.requests.ambient.isNeeded());
    const origin = wantsOrigin ? this.reader.origin() : '';
    return { origin, entrance: name, inbound: false, signal: undefined, request: this.reader, priority };
  }

  /** The system stage, for a call that did not meet it as an HTTP request. */
  private enterSystem(): InboundCall | undefined {
    const { engine, front } = this.requests;
    const { priority } = this.route;
    if (engine.inbound.policies.length === 0 || priority === undefined) return undefined;
    const request: { [INBOUND]?: InboundCall } | undefined = this.transport.httpRequestOf?.(this.context);
    if (request !== undefined && front.hasJudged(request)) return request[INBOUND]?.hold();
    const inbound = request?.[INBOUND] ?? new InboundCall(engine, priority);
    if (inbound.refusal !== undefined) throw this.publish(inbound.refusal);
    if (request !== undefined) request[INBOUND] = inbound;
    inbound.hold().finished();
    return inbound;
  }

  private pass(stage: Stage, context: CallContext, gates = this.route.gates): true | Promise<true> {
    const passage = (this.passage = new Passage(gates, stage, context, this.quota));
    const admission = passage.enter();
    if (typeof admission === 'boolean') return this.conclude(passage, admission);
    this.watch();
    return admission.then((isAdmitted) => this.conclude(passage, isAdmitted));
  }

  private conclude({ quota, error }: Passage, isAdmitted: boolean): true | Promise<never> {
    const { transport, context } = this;
    const style = this.requests.options.rateLimitHeaders;
    if (quota !== this.quota && transport.setHeader !== undefined && style) {
      const headers = rateLimitHeaders((this.quota = quota)!, style === 'legacy');
      for (const [name, value] of headers) transport.setHeader(context, name, value);
    }
    return isAdmitted || rejectSoon(this.publish(error));
  }
}

function hasEarlyRules(gate: Route['gates'][number]): boolean {
  return hasRules(gate, 'early');
}
