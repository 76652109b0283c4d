import type { ExecutionContext } from '@nestjs/common';
import { isObservable } from 'rxjs';
import type { Candidate } from '../../compat/route-paths.js';
import { requestOn } from '../message-request.js';
import type { ClientListener, Transport } from '../transport.js';
import { addressOf, type GrpcCall, grpcCallOf, hasMistakeCode, isGrpcMistake } from './grpc-call.js';
import { isGrpcPattern, patternsOf } from './patterns.js';
import { wordRpcRefusals } from './replies.js';

type WithUser = { user?: unknown } | undefined;

const FIELDS = {
  ip: addressOf,
  headers: (call: GrpcCall) => call.metadata.getMap(),
  body: (call: GrpcCall) => call.request,
  user: (call: GrpcCall) => (call.metadata as WithUser)?.user ?? (call as WithUser)?.user,
};

const callOf = (context: ExecutionContext): GrpcCall => grpcCallOf(context)!;

const namesOf = (isRaw: boolean) => (candidate: Candidate): string[] =>
  patternsOf(candidate)
    .filter(isGrpcPattern)
    .filter(({ streaming }) => (streaming === 'pt_stream') === isRaw)
    .map(({ service, rpc }) => `GRPC ${service}/${rpc}`);

export const grpcTransport: Transport = {
  type: 'rpc',
  namesOf: namesOf(false),
  prepare: wordRpcRefusals,
  requestOf(context) {
    const call = callOf(context);
    return requestOn(call.metadata, FIELDS, call);
  },
  // Early versions of Nest drop a stream that ends before its handler has started, as it may while it waits.
  pauseInput(context) {
    const call = isObservable(context.getArgByIndex(0)) ? callOf(context).pause!() : undefined;
    return call && (() => void setImmediate(() => call.resume!()));
  },
  isWithdrawn: (context) => callOf(context).cancelled,
  watch(context, listener) {
    const call = callOf(context);
    const onCancelled = (): void => listener.left();
    call.once('cancelled', onCancelled);
    return () => void call.off('cancelled', onCancelled);
  },
  isMistake: isGrpcMistake,
};

function watchRawCall(context: ExecutionContext, listener: ClientListener): void {
  const call = callOf(context);
  if (call.cancelled) return listener.left();
  let isOver = false;
  const end = (error?: unknown): void => {
    isOver = true;
    listener.responded(!error ? 'success' : hasMistakeCode(error) ? 'mistake' : 'failure');
    listener.finished();
  };
  // grpc-js also says 'cancelled' of a call that has been answered.
  call.once('cancelled', () => isOver || listener.left());
  const { write } = call;
  if (write !== undefined) {
    call.once('finish', end).once('error', end);
    const notingWrite: typeof write = (...args) => (listener.responded('success'), write.apply(call, args));
    call.write = notingWrite;
    return;
  }
  const args = context.getArgs();
  const callback = args[1];
  const notingCallback = (error: unknown, ...reply: unknown[]): unknown => (end(error), callback(error, ...reply));
  args[1] = notingCallback;
}

/** A `@GrpcStreamCall` handler returns at once, and answers through the call or its callback. */
export const rawGrpcTransport: Transport = {
  ...grpcTransport,
  namesOf: namesOf(true),
  hasResponse: true,
  watch: watchRawCall,
};
