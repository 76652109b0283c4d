import { MetadataScanner } from '@nestjs/core';
import { addSite, faultOfMember, labelOf, ownSiteOf } from '../methods/add-site.js';
import type { MethodSite } from '../methods/method-site.js';
import { isHandler } from '../methods/operation.js';
import type { PlainUse } from '../methods/plain-uses.js';
import type { ResourceDecorator } from './handler-types.js';

const LIFECYCLE_HOOK = /^(onModule(Init|Destroy)|onApplication(Bootstrap|Shutdown)|beforeApplicationShutdown)$/;

/** A class's handlers or, if it has none, the methods that it defines itself. */
function methodsOf(prototype: Record<string, unknown>): string[] {
  const names = new MetadataScanner().getAllMethodNames(prototype);
  const handlers = names.filter((name) => isHandler(prototype[name]));
  if (handlers.length > 0) return handlers;
  return names.filter((name) => Object.hasOwn(prototype, name) && !LIFECYCLE_HOOK.test(name));
}

function siteOnClass(prototype: Record<string, unknown>, key: string): MethodSite {
  const descriptor = { value: prototype[key], writable: true, configurable: true };
  const site = ownSiteOf(prototype, key) ?? addSite(prototype, key, descriptor);
  Object.defineProperty(prototype, key, descriptor);
  return site;
}

/** @param createUse Checks the options. `where` names the decorator and its place. */
export function plainDecorator(name: string, createUse: (where: string) => PlainUse): ResourceDecorator {
  return (target: object, key?: string | symbol, descriptor?: PropertyDescriptor): void => {
    const where = `@${name} on ${labelOf(target, key)}`;
    const use = createUse(where);
    const addTo = (uses: PlainUse[]): void => {
      const isRepeated = name !== 'RateLimit' && uses.some(({ decorator }) => decorator === name);
      if (isRepeated) throw new TypeError(`${where}: it is there twice. Keep one.`);
      // Decorators run from the bottom up.
      uses.unshift(use);
    };
    if (key === undefined) {
      const { prototype } = target as { prototype: Record<string, unknown> };
      return methodsOf(prototype).forEach((method) => addTo(siteOnClass(prototype, method).classUses));
    }
    const fault = faultOfMember(target, descriptor);
    if (fault !== undefined) throw new TypeError(`${where}: ${fault}`);
    addTo((ownSiteOf(target, key) ?? addSite(target, key, descriptor!)).uses);
  };
}
