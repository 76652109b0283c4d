import type { ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import type { Candidate } from '../compat/route-paths.js';

/** What a response's status says of the call. A mistake is the caller's. */
export type Answer = 'success' | 'mistake' | 'failure';

export type HeaderWriter = (name: string, value: string) => void;

/** One message, as its broker sees it. */
export interface Receipt {
  /** Whether the broker still has the message, and will deliver it again unless it is settled. */
  readonly isKept: boolean;
  /** Whether the broker shows that no reply is awaited, whatever the handler's decorator says. */
  readonly isEvent: boolean;
  /** Keeps the message ours until the returned function is called. `onRecalled` is told if that has to end. */
  hold(onRecalled: (reason?: unknown) => void): () => void;
  /** Leaves the message with the broker. May throw what Nest must pass on to the broker's client. */
  giveBack(reason: unknown): void;
  /** Does nothing if the app has settled the message itself. */
  settle(how: 'handled' | 'dropped'): void;
}

export interface ClientListener {
  /** The client has gone before it had its answer. */
  left(): void;
  /** The response has begun. Only from a transport with `hasResponse`. */
  responded(answer: Answer): void;
  /** The response is complete. Only from a transport with `hasResponse`. */
  finished(): void;
}

/** A way into the app. The stages are the same for all; this is what differs. Each is listed in transports.ts. */
export interface Transport {
  /** What `context.getType()` says of its calls. */
  readonly type: string;
  /** Whether a response may outlive its handler. If so, `watch` must report `finished` or `left` of every call. */
  readonly hasResponse?: boolean;
  /** Whether a call is still handled if its client has left before the handler could start. */
  readonly outlivesClient?: boolean;
  /** The handler's resource, then any other names that it answers to. Empty if it is no handler of this transport. */
  namesOf(candidate: Candidate, config: ApplicationConfig): string[];
  /** Whether the handler's caller gets no answer, and so would never hear of a refusal. */
  isOneWay?(candidate: Candidate): boolean;
  /** A message's tie to its broker. Only a transport that carries events has this. */
  receiptOf?(context: ExecutionContext): Receipt;
  /** Called while the app is built, if it has a handler of this transport. Only here may its package be loaded. */
  prepare?(): Promise<void>;
  /** The object that `paramPath` reads (`ip`, `headers`, `body`, `user`, ...) and the `http` options' functions get. */
  requestOf(context: ExecutionContext): object;
  /** The adapter's request that the call arrived in. It meets the system rules once, for all of its calls. */
  httpRequestOf?(context: ExecutionContext): object | undefined;
  /** Whether the body has yet to be parsed, by an interceptor. */
  isBodyPending?(request: object): boolean;
  /** Tells `listener` of the client, also if it has gone already. May return what stops that. */
  watch?(context: ExecutionContext, listener: ClientListener): (() => void) | void;
  /** Holds back what the client streams, and returns what lets it flow once the handler has started. */
  pauseInput?(context: ExecutionContext): (() => void) | undefined;
  /** Whether the caller has withdrawn the call, so that its handler must not start. */
  isWithdrawn?(context: ExecutionContext): boolean;
  /** Whether the handler's stream ends only when its client leaves. */
  isEndless?(context: ExecutionContext): boolean;
  /** Whether an error is a caller's mistake in this transport's own idiom. */
  isMistake?(error: unknown): boolean;
  /** Undefined once it is too late for headers. */
  headerWriterOf?(context: ExecutionContext): HeaderWriter | undefined;
}
