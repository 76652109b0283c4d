import { ownDeclarations } from './declarations.js';
import { injectSlot } from './engine-slot.js';
import { filledParameters } from './filled-arguments.js';
import type { MethodSite } from './method-site.js';
import { readSignature } from './signature.js';
import { wrapMethod } from './wrap-method.js';

/** Wraps the method that `descriptor` holds. */
export function addSite(prototype: object, key: string | symbol, descriptor: PropertyDescriptor): MethodSite {
  const { className, sites, signals, entries } = ownDeclarations(prototype);
  const label = `${className}.${String(key)}`;
  const site: MethodSite = {
    label,
    resourceName: label,
    key,
    method: descriptor.value,
    options: {},
    isImplicit: true,
    uses: [],
    classUses: [],
    // Under a second @SentinelResource, the function at hand is only the first one's wrapper.
    signature: sites.find((below) => below.key === key)?.signature ?? readSignature(prototype, key, descriptor.value),
    filled: filledParameters(signals.get(key), entries.get(key)),
    variesByClass: false,
    recent: undefined,
  };
  if (sites.push(site) === 1) injectSlot(prototype);
  descriptor.value = wrapMethod(site);
  return site;
}

export function ownSiteOf(prototype: object, key: string | symbol): MethodSite | undefined {
  return ownDeclarations(prototype).sites.find((site) => site.key === key);
}

/** Why a decorator cannot go on this member, if it cannot. */
export function faultOfMember(target: object, descriptor: PropertyDescriptor | undefined): string | undefined {
  if (typeof target === 'function') return 'a static method belongs to no app. Remove `static`.';
  return typeof descriptor?.value === 'function' ? undefined : 'this is a property. Make it a method.';
}

/** `Class.method`, or the class alone. */
export function labelOf(target: object, key: string | symbol | undefined): string {
  const { name } = typeof target === 'function' ? target : target.constructor;
  return key === undefined ? name : `${name}.${String(key)}`;
}
