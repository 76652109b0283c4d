import type { Operation } from '../../kernel/operation.js';
import { withFilled } from './filled-arguments.js';
import { resolveHandlers } from './handlers.js';
import type { MethodSite } from './method-site.js';
import type { PlainOptions } from './plain-uses.js';

// What Nest's decorators leave on a handler. Spelled out, since most of the packages that define them are optional.
const HANDLER_METADATA = ['path', 'microservices:pattern', 'websockets:message_mapping', 'graphql:resolver_type'];

export function isHandler(method: unknown): boolean {
  return typeof method === 'function' && HANDLER_METADATA.some((key) => Reflect.hasMetadata(key, method));
}

/** A decorated method as the engine runs it. Throws if `host` lacks one of its handlers. */
export function operationOf(site: MethodSite, host: object): Operation {
  const { method, filled, options } = site;
  const { cost } = options;
  return {
    invoke:
      filled.length === 0
        ? (self, args) => Reflect.apply(method, self, args)
        : (self, args, entry) => method.apply(self, withFilled(args, filled, entry)),
    hidesEntry: filled.every(({ isSignal }) => isSignal),
    ...resolveHandlers(site, host),
    cost: cost && ((self, args) => Reflect.apply(cost, self, args)),
    inbound: options.entryType === 'IN',
    facesClient: isHandler(Reflect.get(host, site.key)),
    exceptionsToTrace: options.exceptionsToTrace,
    exceptionsToIgnore: options.exceptionsToIgnore,
    isFailure: options.isFailure,
    isFailedResult: options.isFailedResult,
    retryIf: options.retryIf,
    backoff: (options as PlainOptions).backoff,
  };
}
