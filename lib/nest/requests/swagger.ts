import { RequestMethod } from '@nestjs/common';
import { MetadataScanner, type ModulesContainer } from '@nestjs/core';
import { sitesOfMethod } from '../methods/declarations.js';
import { usesOf } from '../methods/plain-uses.js';
import type { ValidHttpOptions } from './http-options.js';
import { ROUTE_METADATA, type RouteMetadata, SKIP } from './route-options.js';

// The key under which @nestjs/swagger's @ApiResponse keeps a handler's responses.
const RESPONSES = 'swagger/apiResponse';

const header = (description: string, type = 'string'): object => ({ description, schema: { type } });

const LEGACY_HEADERS = {
  'X-RateLimit-Limit': header('The limit.', 'integer'),
  'X-RateLimit-Remaining': header('What is left of the limit.', 'integer'),
  'X-RateLimit-Reset': header('Seconds until more is allowed.', 'integer'),
};

const HEADERS = {
  RateLimit: header('What is left of the limit (r), and the seconds until more is allowed (t).'),
  'RateLimit-Policy': header('The limit (q), and its interval in seconds (w).'),
};

/** Adds the 429 and its headers to what @nestjs/swagger says of each limited route. Its document may precede `init`. */
export function describeLimits(modules: ModulesContainer, options: ValidHttpOptions): void {
  const style = options.rateLimitHeaders;
  const headers = {
    'Retry-After': header('Seconds to wait.', 'integer'),
    ...(style && (style === true ? HEADERS : LEGACY_HEADERS)),
  };
  const scanner = new MetadataScanner();
  const controllers = [...modules.values()].flatMap((module) => [...module.controllers.values()]);
  for (const type of controllers.flatMap(({ metatype }) => metatype ?? [])) {
    for (const key of scanner.getAllMethodNames(type.prototype)) {
      const method = type.prototype[key];
      if (!Reflect.hasMetadata('path', method) || !isLimited(type, key, options)) continue;
      // Swagger adds the usual response only to a handler that describes none.
      const usual = Reflect.getMetadata('method', method) === RequestMethod.POST ? 201 : 200;
      const status = Reflect.getMetadata('__httpCode__', method) ?? usual;
      const responses = Reflect.getMetadata(RESPONSES, method) ?? { [status]: { description: '' } };
      Reflect.defineMetadata(RESPONSES, { 429: { description: 'Too many requests.', headers }, ...responses }, method);
    }
  }
}

function isLimited(type: { prototype: Record<string, object> }, key: string, options: ValidHttpOptions): boolean {
  const uses = usesOf(sitesOfMethod(type.prototype, key));
  const limits = uses.filter(({ decorator }) => decorator === 'RateLimit');
  const own: RouteMetadata | undefined = Reflect.getMetadata(ROUTE_METADATA, type.prototype[key]);
  if (own !== SKIP && limits.some(({ translate }) => translate)) return true;
  const route: RouteMetadata | undefined = own ?? Reflect.getMetadata(ROUTE_METADATA, type);
  if (route === SKIP) return false;
  const keyed = route?.rules?.paramFlow ?? options.defaultRules!.paramFlow ?? [];
  return [keyed].flat().length > 0 || (limits.length === 0 && options.rateLimit.length > 0);
}
