import { type ExecutionContext, HttpException, StreamableFile } from '@nestjs/common';
import { isObservable, Observable, tap } from 'rxjs';
import type { Quota } from '../../algorithms/rate/quota.js';
import type { Step } from '../../kernel/call.js';
import { type CallContext, DEFAULT_ENTRANCE } from '../../kernel/context.js';
import { DEPARTURE } from '../../kernel/errors/departure.js';
import { BlockException } from '../../kernel/errors/exceptions.js';
import { tightestQuota } from '../../kernel/tightest-quota.js';
import { rejectSoon } from '../../kernel/util/promises.js';
import type { Follower, Handle, Intercept } from '../compat/enhancers.js';
import { incompatibility } from '../compat/patch.js';
import type { Answer, ClientListener } from '../transports/transport.js';
import type { InboundCall } from './inbound-call.js';
import { writeRateLimitHeaders } from './rate-limit-headers.js';
import { RequestAttempt } from './request-attempt.js';
import { RequestCall } from './request-call.js';
import { ORIGIN, RequestReader } from './request-reader.js';
import type { Requests } from './requests.js';
import type { Route } from './routes.js';
import { withSignalSource } from './signal-parameter.js';
import type { StageName, Stages, WaitingEvent } from './stages.js';

// An HttpException, so that Nest logs no crash. Made once, since nobody is left to read it.
const CLIENT_LEFT = Object.assign(new HttpException('The client has left.', 499), {
  name: 'AbortError',
  [DEPARTURE]: true,
});

/** What has become of the reply. Without `hasResponse`, a transport's reply is over when its handler is. */
type Reply = 'pending' | 'begun' | 'complete' | 'abandoned';

/**
 * One request, from our guard to the end of its handler and its reply. Nest drives it through `beforeGuards`,
 * `afterGuards` and `run`, and its transport through `responded`, `finished` and `left`. Its slots are freed when no
 * work is running and the reply is over.
 */
export class RequestScope implements Follower, ClientListener {
  private readonly reader: RequestReader;
  private wasBodyPending: boolean | undefined = undefined;
  private readonly resumeInput: (() => void) | undefined;
  /** The latest stage. */
  private call: RequestCall | undefined = undefined;
  /** Set once the main stage has admitted the request. */
  private attempt: RequestAttempt | undefined = undefined;
  private inbound: InboundCall | undefined = undefined;
  private quota: Quota | undefined = undefined;
  /** The promises and subscriptions of the handler and the interceptors that have yet to end. */
  private work = 0;
  private reply: Reply = 'pending';
  private hasMetMainStage = false;
  private hasRun = false;
  private hasThrown = false;
  /** Answers for work that is taking too long. */
  private fail: ((error: unknown) => void) | undefined = undefined;
  /** Null until the transport has been asked to watch the client. */
  private unwatch: (() => void) | void | null = null;
  private controller: AbortController | undefined = undefined;

  constructor(
    private readonly host: Requests,
    private readonly route: Route,
    private readonly context: ExecutionContext,
    readonly event: WaitingEvent | undefined = undefined,
  ) {
    const request = route.transport.requestOf(context);
    this.reader = new RequestReader(request, context, host.options, host.engine, route.lookups);
    this.resumeInput = route.transport.pauseInput?.(context);
  }

  /** Aborts when the client leaves, or the route's timeout is up. */
  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    this.watch();
    if (this.attempt?.outcome === 'timeout') this.controller.abort(this.attempt.error);
    else if (this.reply === 'abandoned') this.controller.abort(CLIENT_LEFT);
    return this.controller.signal;
  }

  /** As it was when a stage first asked, so that all stages agree. */
  get isBodyPending(): boolean {
    return (this.wasBodyPending ??= this.route.transport.isBodyPending?.(this.reader.request) === true);
  }

  beforeGuards(): true | Promise<true> {
    const { requestContext } = this.host;
    if (requestContext.isNeeded()) requestContext.update(this.reader.request, this.callContext());
    return this.meet('early', requestContext.earlyKeys);
  }

  afterGuards(isAllowed: boolean): true | Promise<true> {
    // Our own guard has refused it.
    if (this.call?.attempt?.error !== undefined) return true;
    this.reader.isRejected = !isAllowed;
    if (!isAllowed) return this.meet('rejected');
    return this.stages.followsInterceptors || this.meetMainStage();
  }

  run(handle: Handle, intercept: Intercept | undefined): Promise<unknown> {
    this.hasRun = true;
    this.work++;
    const callHandler = (): Promise<unknown> => this.callHandler(handle, intercept !== undefined);
    const result = (intercept === undefined ? callHandler() : this.inContext(() => intercept(callHandler))).then(
      (value) => this.returned(value),
      (error) => {
        this.threw(error);
        this.workEnded();
        throw error;
      },
    );
    if (this.attempt?.plan.timeout === undefined && this.hasMetMainStage) return result;
    return new Promise((resolve, reject) => {
      this.fail = reject;
      result.then(resolve, reject);
    });
  }

  /** Frees whatever it holds, in the place of `run`. */
  abandon(): void {
    this.hasRun = true;
    this.left();
    this.endIfOver();
  }

  responded(answer: Answer): void {
    if (this.reply !== 'pending') return;
    this.reply = 'begun';
    const { attempt, hasThrown } = this;
    // A filter may have turned the error into an answer that blames the caller.
    if (hasThrown && answer === 'mistake' && attempt?.outcome === 'failure') attempt.noteError(attempt.error, true);
    if (!hasThrown && answer === 'failure') attempt?.fail();
    attempt?.beginResponse();
    if (!attempt?.isInterrupted) this.leaveSystem();
  }

  finished(): void {
    if (this.reply === 'abandoned') return;
    this.reply = 'complete';
    if (this.attempt !== undefined && !this.hasRun && this.attempt.countedOutcome === 'success') {
      this.host.engine.warnOnce('not followed', incompatibility('it ran a handler out of our sight').message);
    }
    this.endIfOver();
  }

  left(): void {
    if (this.reply === 'complete' || this.reply === 'abandoned') return;
    this.reply = 'abandoned';
    if (!this.hasThrown) this.call?.cancel(CLIENT_LEFT);
    this.controller?.abort(CLIENT_LEFT);
    this.endIfOver();
  }

  private get stages(): Stages {
    return this.route.stages.current(this);
  }

  private callContext(): CallContext {
    const { reader, route, host } = this;
    const entrance = host.requestContext.needsEntrance ? route.name : DEFAULT_ENTRANCE;
    const { priority = 'normal' } = route;
    return { origin: reader.origin, entrance, inbound: false, signal: undefined, request: reader, priority };
  }

  /** May be called again after a refusal. */
  meetMainStage(): true | Promise<true> {
    const { options, requestContext } = this.host;
    if (this.route.transport.isWithdrawn?.(this.context)) throw CLIENT_LEFT;
    // A health check must not fail for having no user.
    const wantsOrigin =
      options.origin !== undefined && (this.route.stages.resources.length > 0 || requestContext.isNeeded());
    return this.meet('main', wantsOrigin ? [ORIGIN] : undefined);
  }

  /** Rejects with the stage's refusal. */
  private meet(name: StageName, otherKeys?: readonly string[]): true | Promise<true> {
    const { keys, isEmpty } = this.stages[name];
    const loading = this.reader.load(otherKeys?.length ? [...keys, ...otherKeys] : keys);
    if (isEmpty && name !== 'main') return loading?.then(() => true) ?? true;
    return loading === undefined ? this.admit(name) : loading.then(() => this.admit(name));
  }

  private admit(name: StageName): true | Promise<true> {
    const { route, host } = this;
    const context = this.callContext();
    if (name === 'main') {
      host.requestContext.update(this.reader.request, context);
      this.inbound = this.event?.isExempt ? undefined : host.loadShedHook.enter(route, this.context);
      const refusal = this.inbound?.refusal;
      if (refusal !== undefined) {
        this.event?.waitsOut(refusal);
        return this.refuse(refusal);
      }
      if (route.stages.resources.length === 0) return this.admitted(undefined);
    }
    const call = (this.call = new RequestCall(route, name, this, context));
    const step = call.next();
    if (!(step instanceof Promise)) return this.decided(call, step);
    if (this.reply === 'abandoned') call.cancel(CLIENT_LEFT);
    this.watch();
    return step.then((attempt) => this.decided(call, attempt));
  }

  private decided(call: RequestCall, admitted: Step): true | Promise<never> {
    const attempt = call.attempt!;
    if (attempt.outcome !== 'cancelled') this.advertise(tightestQuota(attempt, this.quota));
    if (admitted !== undefined) return !(admitted instanceof RequestAttempt) || this.admitted(admitted);
    return this.refuse(attempt.error);
  }

  private refuse(error: unknown): Promise<never> {
    this.leaveSystem();
    this.unwatch?.();
    // Within `run`, whoever sees the error pass reports it.
    return rejectSoon(this.hasRun || this.event?.isInLine ? error : this.publish(error));
  }

  private admitted(attempt: RequestAttempt | undefined): true {
    this.hasMetMainStage = true;
    this.attempt = attempt;
    if (attempt?.plan.timeout !== undefined) {
      const onInterrupt = (error: unknown): unknown => attempt.outcome === 'timeout' && this.timedOut(error);
      attempt.onInterrupt = onInterrupt;
    }
    if (this.reply === 'abandoned') attempt?.aborted(CLIENT_LEFT);
    this.watch();
    return true;
  }

  private advertise(quota: Quota | undefined): void {
    const { transport } = this.route;
    const style = this.host.options.rateLimitHeaders;
    if (quota === this.quota || transport.headerWriterOf === undefined || !style) return;
    this.quota = quota;
    writeRateLimitHeaders(quota!, style === 'legacy', transport.headerWriterOf(this.context));
  }

  private callHandler(handle: Handle, isIntercepted: boolean): Promise<unknown> {
    const { keys } = this.host.requestContext;
    if (this.hasMetMainStage && keys.length === 0) return this.startHandler(handle, isIntercepted);
    const prepare = async (): Promise<unknown> => {
      if (!this.hasMetMainStage) await this.meetMainStage();
      // Services read their keys as they are called, and cannot wait for them.
      return this.reader.load(keys);
    };
    return prepare().then(() => this.startHandler(handle, isIntercepted));
  }

  private startHandler(handle: Handle, isIntercepted: boolean): Promise<unknown> {
    if (this.attempt?.outcome === 'timeout') return Promise.reject(this.attempt.error);
    const body = this.inContext(() => withSignalSource(this, handle));
    this.resumeInput?.();
    if (!isIntercepted) return body;
    // The handler runs on when an interceptor gives up on it.
    const onEnd = (): void => this.workEnded();
    this.work++;
    body.then(onEnd, onEnd);
    return body;
  }

  private inContext<T>(body: () => T): T {
    const { requestContext } = this.host;
    return requestContext.isNeeded() ? requestContext.run(this.reader.request, this.callContext(), body) : body();
  }

  private returned(value: unknown): unknown {
    const isTooLate = this.attempt?.outcome === 'timeout';
    if (isObservable(value) && !isTooLate) return this.followStream(value);
    // Nest will not send it, and it may hold a file open.
    if (isTooLate && value instanceof StreamableFile) value.getStream().destroy();
    this.emitted(value);
    this.workEnded();
    return value;
  }

  private emitted(value: unknown): void {
    // A failed result is counted, and sent all the same.
    this.attempt?.accepts(value);
    if (!this.route.transport.hasResponse) this.responded('success');
  }

  private threw(error: unknown): void {
    this.hasThrown = true;
    this.attempt?.noteError(error, this.route.transport.isMistake?.(error));
    this.publish(error);
  }

  private timedOut(error: unknown): void {
    this.controller?.abort(error);
    this.fail?.(error);
  }

  private followStream(source: Observable<unknown>): Observable<unknown> {
    let isSubscribed = false;
    // Nest subscribes before the next tick, unless the client has left. Behind an interceptor, that starts the handler.
    process.nextTick(() => {
      const isDropped = !isSubscribed && this.reply === 'abandoned' && this.route.transport.outlivesClient;
      const subscription = isDropped ? stream.subscribe({ error() {} }) : undefined;
      if (subscription) setImmediate(() => subscription.unsubscribe());
      this.workEnded();
    });
    const stream = new Observable((subscriber) => {
      isSubscribed = true;
      // Nest 11 subscribes for a client that has left while the stream was set up, and then never unsubscribes.
      if (this.reply === 'abandoned' && this.route.transport.isEndless?.(this.context)) return subscriber.complete();
      const fail = (error: unknown): void => subscriber.error(error);
      this.fail = fail;
      this.work++;
      const watched = source.pipe(
        tap({
          next: (value) => this.emitted(value),
          error: (error) => this.threw(error),
          unsubscribe: () => this.route.transport.hasResponse || this.attempt?.isInterrupted || this.left(),
          finalize: () => this.workEnded(),
        }),
      );
      return this.inContext(() => watched.subscribe(subscriber));
    });
    return stream;
  }

  private workEnded(): void {
    if (--this.work > 0) return;
    this.leaveSystem();
    this.endIfOver();
  }

  private endIfOver(): void {
    const isReplying = this.route.transport.hasResponse && (this.reply === 'pending' || this.reply === 'begun');
    if (this.work > 0 || isReplying || (!this.hasRun && this.reply !== 'complete')) return;
    this.attempt?.end();
    this.leaveSystem();
    this.unwatch?.();
  }

  private leaveSystem(): void {
    this.inbound?.release();
    this.inbound = undefined;
  }

  private watch(): void {
    if (this.unwatch !== null) return;
    this.unwatch = undefined;
    this.unwatch = this.route.transport.watch?.(this.context, this);
  }

  /** Gives the error back, after reporting it if it is a refusal. */
  private publish(error: unknown): unknown {
    if (!(error instanceof BlockException)) return error;
    // Ahead of the guards, the main stage cannot be asked: nobody knows yet who is calling.
    for (const name of new Set(['early', this.call?.stage ?? 'early'] as const)) {
      const { checks } = this.stages[name].plan;
      if (error.retryAfterMs === undefined || checks.length === 0 || checks.some(({ rule }) => rule === error.rule))
        continue;
      new RequestCall(this.route, name, this, this.callContext()).lengthenWait(error);
    }
    this.host.report(error, this.reader.request);
    return error;
  }
}
