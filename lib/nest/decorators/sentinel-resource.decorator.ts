import { quote } from '../../kernel/util/text.js';
import { addSite, faultOfMember, labelOf, ownSiteOf } from '../methods/add-site.js';
import { checkClassOptions, decoratorError } from '../methods/check-options.js';
import { allSites, ownDeclarations } from '../methods/declarations.js';
import type { HandlerClass, ResourceHandler, ResourceOptions } from '../methods/resource-options.js';
import type { ResourceDecorator } from './handler-types.js';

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
  const below = ownSiteOf(prototype, key);
  const site = below?.isImplicit ? below : addSite(prototype, key, descriptor);
  Object.assign(site, { options, resourceName: options.value ?? site.label, isImplicit: false });
}

/**
 * Makes a method a resource: rules admit or refuse each call, and handlers answer in its place.
 * On a class, gives its decorated methods a `defaultFallback`.
 */
export function SentinelResource(name?: string): ResourceDecorator;
export function SentinelResource(
  options: ResourceOptions & ({ blockHandlerClass: HandlerClass } | { fallbackClass: HandlerClass }),
): ResourceDecorator;
export function SentinelResource<
  const Name extends string = never,
  const Blocked extends ResourceHandler = never,
  const Failed extends ResourceHandler = never,
>(
  options: Omit<ResourceOptions<Name>, 'blockHandler' | 'fallback'> & { blockHandler?: Blocked; fallback?: Failed },
): ResourceDecorator<Name | Blocked | Failed, Blocked, Failed>;
export function SentinelResource(nameOrOptions: string | ResourceOptions = {}): ResourceDecorator {
  const options = typeof nameOrOptions === 'string' ? { value: nameOrOptions } : nameOrOptions;
  if (typeof options !== 'object' || options === null) {
    throw new TypeError(`@SentinelResource takes a name or options, but got ${quote(options)}.`);
  }
  return (target: object, key?: string | symbol, descriptor?: PropertyDescriptor): void => {
    if (typeof target === 'function' && key === undefined) return decorateClass(target, options);
    const fault = faultOfMember(target, descriptor);
    if (fault !== undefined) throw decoratorError(labelOf(target, key), fault);
    decorateMethod(target, key!, descriptor!, options);
  };
}
