import type { ArgumentsHost } from '@nestjs/common';
import { type Observable, of, throwError } from 'rxjs';
import { catchRpcErrors } from '../../compat/exception-filters.js';
import { codedBodyOf, isSentinelError } from '../public-error.js';
import { type GrpcCall, grpcCallOf, grpcStatusOf } from './grpc-call.js';

/** Early versions of Nest drop the error of a `@GrpcStreamCall` as an unhandled rejection, which ends the process. */
function endRawCall(host: ArgumentsHost, status: object): Observable<undefined> {
  const [call, callback] = host.getArgs<[GrpcCall, unknown]>();
  if (typeof callback === 'function') callback(status);
  else call.emit('error', status);
  return of(undefined);
}

export function wordRpcRefusals(): Promise<void> {
  return catchRpcErrors((error, host, pass) => {
    const call = grpcCallOf(host);
    const isRaw = call !== undefined && call === host.getArgByIndex(0);
    if (!isSentinelError(error)) return isRaw && call.cancelled ? of(undefined) : pass();
    const reply = call === undefined ? { status: 'error', ...codedBodyOf(error) } : grpcStatusOf(error, call);
    return isRaw ? endRawCall(host, reply) : throwError(() => reply);
  });
}
