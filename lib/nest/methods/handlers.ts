import type { Handler, Operation } from '../../kernel/operation.js';
import { didYouMean, quote } from '../../kernel/util/text.js';
import { decoratorError } from './check-options.js';
import { allDeclarations } from './declarations.js';
import type { MethodSite } from './method-site.js';
import type { HandlerClass, ResourceHandler } from './resource-options.js';
import type { Method } from './signature.js';

type Methods = Record<string, Method>;
type Caller = (self: unknown, args: unknown[]) => unknown;

function memberNames(object: object | null): string[] {
  if (object === null || object === Object.prototype || object === Function.prototype) return [];
  return [...Object.getOwnPropertyNames(object), ...memberNames(Object.getPrototypeOf(object))];
}

function callerOf(site: MethodSite, host: object, role: string, handler: ResourceHandler, list?: HandlerClass): Caller {
  const owner: object | undefined = [list].flat()[0];
  if (typeof handler === 'function') return (self, args) => handler.apply(self, args);

  if (typeof ((owner ?? host) as Methods)[handler] !== 'function') {
    const place = owner ? `static method of ${(owner as Method).name}` : `method of ${host.constructor.name}`;
    const others = memberNames(owner ?? host).filter((name) => name !== site.key && name !== handler);
    const fix = didYouMean(handler, others) || ' Add the method, or pass a function.';
    throw decoratorError(site.label, `${role} ${quote(handler)} is not a ${place}.${fix}`);
  }
  if (!owner && handler === site.key) {
    throw decoratorError(site.label, `${role} names the method itself, which would never end. Name another method.`);
  }
  // Looked up at each call, so that a subclass's override or a test's spy answers.
  return (self, args) => ((owner ?? self) as Methods)[handler](...args);
}

/** The error has a fixed place, so that a handler's parameters line up however many arguments a caller passed. */
function withArguments(site: MethodSite, call: Caller): Handler {
  const { parameterCount, variadic } = site.signature;
  const declared = parameterCount - site.filled.length;
  return (self, args, error) => {
    const count = variadic ? Math.max(declared, args.length) : declared;
    const all = new Array<unknown>(count + 1);
    for (let index = 0; index < count; index++) all[index] = args[index];
    all[count] = error;
    return call(self, all);
  };
}

function defaultFallbackOf(site: MethodSite, host: object): { handler?: ResourceHandler; owner?: HandlerClass } {
  const { defaultFallback, fallbackClass } = site.options;
  if (defaultFallback !== undefined) return { handler: defaultFallback, owner: fallbackClass };
  const ofClass = allDeclarations(host).find(({ classOptions }) => classOptions)?.classOptions;
  const owner = fallbackClass ?? ofClass?.fallbackClass;
  // A class's defaultFallback may be a resource too, but cannot stand in for itself.
  return !owner && ofClass?.defaultFallback === site.key ? {} : { handler: ofClass?.defaultFallback, owner };
}

/** Finds a method's handlers on `host`, an instance of its class or of a subclass. Throws if one is missing. */
export function resolveHandlers(site: MethodSite, host: object): Pick<Operation, 'blockHandler' | 'fallback'> {
  const { blockHandler, blockHandlerClass, fallback, fallbackClass } = site.options;
  const lastResort = defaultFallbackOf(site, host);
  if (blockHandlerClass && typeof blockHandler !== 'string') {
    throw decoratorError(site.label, 'blockHandlerClass needs blockHandler, the name of one of its static methods.');
  }
  if (fallbackClass && typeof fallback !== 'string' && typeof lastResort.handler !== 'string') {
    throw decoratorError(site.label, 'fallbackClass needs fallback, the name of one of its static methods.');
  }

  const onBlock = blockHandler ? callerOf(site, host, 'blockHandler', blockHandler, blockHandlerClass) : undefined;
  const onFailure = fallback ? callerOf(site, host, 'fallback', fallback, fallbackClass) : undefined;
  // A fallback hides the class's default, which then need not be in this method's fallbackClass.
  const onEither =
    lastResort.handler && (!onFailure || site.options.defaultFallback)
      ? callerOf(site, host, 'defaultFallback', lastResort.handler, lastResort.owner)
      : undefined;
  const withErrorAlone: Handler | undefined = onEither && ((self, _args, error) => onEither(self, [error]));
  return {
    blockHandler: onBlock && withArguments(site, onBlock),
    fallback: onFailure ? withArguments(site, onFailure) : withErrorAlone,
  };
}
