import { type CustomDecorator, SetMetadata } from '@nestjs/common';
import { checkOptions } from '../../kernel/util/options.js';
import { warnIfModuleIsMissing } from '../methods/missing-module.js';
import {
  ROUTE_METADATA,
  ROUTE_OPTIONS,
  type RouteMetadata,
  type RouteOptions,
  SKIP,
} from '../requests/route-options.js';

function mark(metadata: RouteMetadata): CustomDecorator {
  const decorate = SetMetadata(ROUTE_METADATA, metadata);
  const once = (target: object, key?: string | symbol, descriptor?: PropertyDescriptor): void => {
    if (Reflect.hasOwnMetadata(ROUTE_METADATA, descriptor?.value ?? target)) {
      const where = key === undefined ? (target as { name: string }).name : `${target.constructor.name}.${String(key)}`;
      throw new TypeError(`${where} has more than one of @SentinelRoute and @SkipSentinel. Keep one.`);
    }
    if (metadata !== SKIP)
      warnIfModuleIsMissing(key === undefined ? (target as { prototype: object }).prototype : target);
    decorate(target, key!, descriptor!);
  };
  return Object.assign(once, { KEY: ROUTE_METADATA });
}

/** Declares a handler's rules and priority. On a class, does so for each of its handlers, which count apart. */
export function SentinelRoute(options: RouteOptions): CustomDecorator {
  checkOptions('@SentinelRoute', options, ROUTE_OPTIONS);
  return mark(options);
}

/** Takes a handler, or a class's handlers, out of every stage: it is never counted, limited or shed. */
export function SkipSentinel(): CustomDecorator {
  return mark(SKIP);
}
