import { AsyncResource } from 'node:async_hooks';
import { Observable, Subject } from 'rxjs';
import type { BlockException } from '../errors/exceptions.js';

/** `'open'` refuses every call. `'half-open'` has let one through, whose outcome decides. */
export type BreakerState = 'closed' | 'open' | 'half-open';

/** What `sentinel.events` emits. */
export type SentinelEvent =
  /** With `dryRun`, the call went ahead. */
  | { type: 'blocked'; resource: string; error: BlockException; dryRun: boolean }
  | { type: 'fallback'; resource: string; error: unknown }
  /** `error` is the failure that opened the breaker, if one did. */
  | {
      type: 'breaker';
      resource: string;
      from: BreakerState;
      to: BreakerState;
      rule: object;
      dryRun: boolean;
      error?: unknown;
    }
  | { type: 'rules'; owner: string; kinds: string[] }
  /** The cluster store. `reason` says why it is down. */
  | { type: 'store'; state: 'up' | 'down'; reason?: string }
  /** `attempt` is the one about to be made; the first retry is attempt 2. */
  | { type: 'retry'; resource: string; attempt: number; delayMs: number; error: unknown };

const NOBODY = new AsyncResource('Sentinel');

export class Events {
  /** Lets the hot path skip making an event that nobody would hear. */
  listeners = 0;
  /** The listeners that must hear of a call in its caller's async context. */
  tracers = 0;
  readonly stream: Observable<SentinelEvent>;
  private readonly subject = new Subject<SentinelEvent>();

  constructor(onSubscriberError: (error: unknown) => void) {
    const stream = new Observable<SentinelEvent>((subscriber) => {
      this.listeners++;
      subscriber.add(() => this.listeners--);
      return this.subject.subscribe(subscriber);
    });
    this.stream = contained(stream, onSubscriberError);
  }

  /** The async context of now, for what is emitted later on another call's turn. An empty one while nobody needs it. */
  caller(): AsyncResource {
    return this.tracers === 0 ? NOBODY : new AsyncResource('Sentinel');
  }

  emit(event: SentinelEvent, caller?: AsyncResource): void {
    if (caller === undefined) this.subject.next(event);
    else caller.runInAsyncScope(() => this.subject.next(event));
  }

  close(): void {
    this.subject.complete();
  }
}

/** RxJS rethrows a subscriber's error from a timer, which would end the process over a bug in a log line. */
function contained<T>(source: Observable<T>, report: (error: unknown) => void): Observable<T> {
  const { subscribe, lift } = Observable.prototype;
  type Listener = { next?(value: T): void; error?(error: unknown): void; complete?(): void; closed?: boolean };
  return Object.assign(source, {
    lift(this: Observable<T>, operator: never) {
      return contained(lift.call(this, operator), report);
    },
    subscribe(
      this: Observable<T>,
      target?: Listener | ((value: T) => void),
      error?: () => void,
      complete?: () => void,
    ) {
      const listener: Listener = typeof target === 'object' && target ? target : { next: target, error, complete };
      // An operator's own subscriber passes errors down the chain, and must stay linked for teardown.
      if ('closed' in listener) return subscribe.call(this, listener as never);
      return subscribe.call(this, {
        next(value: T) {
          try {
            listener.next?.(value);
          } catch (thrown) {
            report(thrown);
          }
        },
        error: (thrown: unknown) => (listener.error ? listener.error(thrown) : report(thrown)),
        complete: () => listener.complete?.(),
      } as never);
    },
  });
}
