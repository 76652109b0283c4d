import type { Type } from '@nestjs/common';
import { type ApplicationConfig, MetadataScanner, type ModulesContainer } from '@nestjs/core';
import { type Candidate, modulePathOf } from '../compat/route-paths.js';
import { sitesOfMethod } from '../methods/declarations.js';
import { isHandler } from '../methods/operation.js';
import type { Transport } from '../transports/transport.js';
import { TRANSPORTS } from '../transports/transports.js';
import { ROUTE_METADATA } from './route-options.js';

export interface RouteHandler extends Candidate {
  readonly transport: Transport;
  readonly names: string[];
}

export interface AppClass {
  readonly type: Type;
  readonly handlers: RouteHandler[];
  /** Its methods that have a route decorator, and are no handlers. */
  readonly strays: string[];
}

function expectsRoute({ type, key, method }: Candidate): boolean {
  if (Reflect.hasMetadata(ROUTE_METADATA, method)) return true;
  return isHandler(method) && sitesOfMethod(type.prototype, key).some(({ uses }) => uses.length > 0);
}

/** @param transportsOf The transports whose handlers to look for in a class. */
export function scanClasses(
  modules: ModulesContainer,
  config: ApplicationConfig,
  transportsOf = (_type: Type): readonly Transport[] => TRANSPORTS,
): AppClass[] {
  const scanner = new MetadataScanner();
  const scan = (type: Type, isController: boolean, modulePath: string | undefined): AppClass => {
    const handlers: RouteHandler[] = [];
    const strays: string[] = [];
    const transports = transportsOf(type);
    for (const key of scanner.getAllMethodNames(type.prototype)) {
      const candidate: Candidate = { type, key, method: type.prototype[key], isController, modulePath };
      const before = handlers.length;
      for (const transport of transports) {
        const names = transport.namesOf(candidate, config);
        if (names.length > 0) handlers.push({ transport, names, ...candidate });
      }
      if (handlers.length === before && expectsRoute(candidate)) strays.push(key);
    }
    return { type, handlers, strays };
  };
  return [...modules.values()].flatMap(({ metatype, controllers, providers }) => {
    const modulePath = modulePathOf(metatype, modules);
    return [controllers, providers].flatMap((wrappers) =>
      [...wrappers.values()].flatMap((wrapper) => {
        const type: unknown = wrapper.inject || !wrapper.metatype ? wrapper.instance?.constructor : wrapper.metatype;
        if (typeof type !== 'function' || !type.prototype) return [];
        return scan(type as Type, wrappers === controllers, modulePath);
      }),
    );
  });
}
