import { type CallHandler, type ExecutionContext, Inject, Injectable, type NestInterceptor } from '@nestjs/common';
import type { Observable } from 'rxjs';
import { REQUESTS } from './requests.js';

/** Applies a route's rules to a call that the module has not judged already, so binding it counts nothing twice. */
@Injectable()
export class SentinelInterceptor implements NestInterceptor {
  constructor(@Inject(REQUESTS) private readonly requests?: NestInterceptor) {}

  intercept(context: ExecutionContext, next: CallHandler): Observable<unknown> | Promise<Observable<unknown>> {
    return this.requests?.intercept(context, next) ?? next.handle();
  }
}
