import { types } from 'node:util';
import type { ModulesContainer } from '@nestjs/core';
import { engineOf } from '../../core/engine.js';
import type { Sentinel } from '../../core/sentinel.js';
import { type Binding, bindSite } from './binding.js';
import { allDeclarations, allSites, type Declarations, PARAMETER_DECORATORS } from './declarations.js';
import type { MethodSite } from './method-site.js';

/** For a request-scoped or transient class, Nest holds a blank object with the right prototype. */
function instancesIn(modules: ModulesContainer): Set<object> {
  const instances = [...modules.values()]
    .flatMap((module) => [module.providers, module.controllers, module.injectables, module.middlewares])
    .flatMap((wrappers) => [...wrappers.values()])
    .map(({ instance }): unknown => instance);
  return new Set(instances.filter((instance) => typeof instance === 'object' && instance !== null));
}

function checkParameters(declared: Declarations): void {
  for (const [kind, what] of [['signals', 'a signal'], ['entries', 'an entry']] as const) {
    for (const key of declared[kind].keys()) {
      if (declared.sites.some((site) => site.key === key)) continue;
      throw new TypeError(
        `${PARAMETER_DECORATORS[kind]} on ${declared.className}.${String(key)} would never get ${what}. ` +
          'Add @SentinelResource to the method.',
      );
    }
  }
}

/** nestjs-cls wraps a method in a Proxy. Other decorators may do so too, so this is no error. */
function warnOfTransaction(site: MethodSite, instance: object, { resource, operation, engine }: Binding): void {
  const goesOn = operation?.fallback !== undefined || resource?.plan.retrier !== undefined;
  if (!goesOn || !types.isProxy(Reflect.get(instance, site.key))) return;
  engine.warnOnce(
    `transaction ${site.label}`,
    `${site.label} seems to have @Transactional() above its retry or fallback. The work of a failed attempt would ` +
      'then be committed. Put @Transactional() below the other decorators, next to the method.',
  );
}

/** Makes every decorated method of the app a known resource, and throws on the first that cannot work. */
export function registerDecoratedMethods(modules: ModulesContainer, sentinel: Sentinel): void {
  const instances = [...instancesIn(modules)];
  const hasTransactions = instances.some((instance) => instance.constructor?.name === 'TransactionHost');
  for (const instance of instances) {
    allDeclarations(instance).forEach(checkParameters);
    const sites = allSites(instance);
    // Nest injects nothing into what `useFactory` and `useValue` provide.
    if (sites.length > 0) sentinel.bind(instance);
    for (const site of sites) {
      const binding = bindSite(site, engineOf(sentinel), instance);
      if (hasTransactions) warnOfTransaction(site, instance, binding);
    }
  }
}
