import { quote } from '../../kernel/util/text.js';
import { checkClassOptions, decoratorError } from '../methods/check-options.js';
import { allSites, ownDeclarations } from '../methods/declarations.js';
import { injectSlot } from '../methods/engine-slot.js';
import { filledParameters } from '../methods/filled-arguments.js';
import type { MethodSite } from '../methods/method-site.js';
import type { HandlerClass, ResourceOptions } from '../methods/resource-options.js';
import { readSignature } from '../methods/signature.js';
import { wrapMethod } from '../methods/wrap-method.js';

/** The names that `Host` lacks. The intersection sees private methods too, which `keyof` does not. */
type Missing<Host, Name extends string> = string extends Name
  ? never
  : Name extends string
    ? unknown extends (Host & Record<Name, unknown>)[Name]
      ? Name
      : never
    : never;

/** Accepts `Host` if it has the handlers, or if it is any object at all, as under `applyDecorators`. */
type WithHandlers<Host, Name extends string> = object extends Host
  ? unknown
  : [Missing<Host, Name>] extends [never]
    ? unknown
    : { 'this handler is not a method of the class': Missing<Host, Name> };

/** What `SentinelResource()` returns. `Name` is the handlers that the class must have. */
export interface ResourceDecorator<Name extends string = never> {
  <Class extends { prototype: object }>(target: Class & WithHandlers<Class['prototype'], Name>): void;
  <Host extends object>(
    target: Host & WithHandlers<Host, Name>,
    key: string | symbol,
    descriptor: PropertyDescriptor,
  ): void;
}

function decorateClass(type: { name: string; prototype: object }, options: ResourceOptions): void {
  checkClassOptions(options, type.name);
  ownDeclarations(type.prototype).classOptions = options;
  for (const site of allSites(Object.getPrototypeOf(type.prototype))) site.variesByClass = true;
}

function decorateMethod(
  prototype: object,
  key: string | symbol,
  descriptor: PropertyDescriptor,
  options: ResourceOptions,
): void {
  const { className, sites, signals, entries } = ownDeclarations(prototype);
  const label = `${className}.${String(key)}`;
  const site: MethodSite = {
    label,
    resourceName: options.value ?? label,
    key,
    method: descriptor.value,
    options,
    // Under a second use of this decorator, the function at hand is only the first one's wrapper.
    signature: sites.find((below) => below.key === key)?.signature ?? readSignature(prototype, key, descriptor.value),
    filled: filledParameters(signals.get(key), entries.get(key)),
    variesByClass: false,
    recent: undefined,
  };
  if (sites.push(site) === 1) injectSlot(prototype);
  descriptor.value = wrapMethod(site);
}

/**
 * Makes a method a resource: rules admit or refuse each call, and handlers answer in its place.
 * On a class, gives its decorated methods a `defaultFallback`.
 */
export function SentinelResource(name?: string): ResourceDecorator;
export function SentinelResource(
  options: ResourceOptions & ({ blockHandlerClass: HandlerClass } | { fallbackClass: HandlerClass }),
): ResourceDecorator;
export function SentinelResource<const Name extends string = never>(
  options: ResourceOptions<Name>,
): ResourceDecorator<Name>;
export function SentinelResource(nameOrOptions: string | ResourceOptions = {}): ResourceDecorator {
  const options = typeof nameOrOptions === 'string' ? { value: nameOrOptions } : nameOrOptions;
  if (typeof options !== 'object' || options === null) {
    throw new TypeError(`@SentinelResource takes a name or options, but got ${quote(options)}.`);
  }
  return (target: object, key?: string | symbol, descriptor?: PropertyDescriptor): void => {
    if (typeof target === 'function') {
      if (key === undefined) return decorateClass(target, options);
      throw decoratorError(`${target.name}.${String(key)}`, 'a static method belongs to no app. Remove `static`.');
    }
    if (key === undefined || typeof descriptor?.value !== 'function') {
      throw decoratorError(`${target.constructor.name}.${String(key)}`, 'this is a property. Make it a method.');
    }
    decorateMethod(target, key, descriptor, options);
  };
}
