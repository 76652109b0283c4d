import type { BlockException } from '../../kernel/errors/exceptions.js';
import { ANYTHING, checkOption, checkOptions, FUNCTION, isRecord, oneOf } from '../../kernel/util/options.js';
import { validateInline } from '../../rules/validation.js';
import type { RouteOptions } from './route.decorators.js';

/* eslint-disable @typescript-eslint/no-explicit-any -- so that a function can declare its adapter's request type */
/** The module's option `http`. */
export interface HttpOptions {
  /** Rules for each HTTP route and GraphQL root field, counted apart. A route's own rules of a kind replace them. */
  defaultRules?: RouteOptions['rules'];
  /** Names the caller, after the guards. There is no default, because a header proves nothing. */
  origin?(request: any): string | number | null | undefined;
  /** Keys that rules read as `keys.<name>`. One that misses what a guard sets is asked again after the guards. */
  keys?: Readonly<Record<string, (request: any) => string | number | boolean | bigint | null | undefined>>;
  /** Hears every refusal of a request. Default: refusals are summed into a log line, at most one a minute. */
  onBlocked?(error: BlockException, request: any): unknown;
  /** Whether to send `RateLimit` and `RateLimit-Policy`. Default true. `'legacy'` sends `X-RateLimit-*` instead. */
  rateLimitHeaders?: boolean | 'legacy';
}
/* eslint-enable @typescript-eslint/no-explicit-any */

const WHERE = "SentinelModule's http";
export const DEFAULT_RULES = `${WHERE}.defaultRules`;

export function checkHttpOptions(options: HttpOptions = {}): HttpOptions {
  checkOptions(WHERE, options, {
    defaultRules: ANYTHING,
    origin: FUNCTION,
    keys: [isRecord, 'functions by name'],
    onBlocked: FUNCTION,
    rateLimitHeaders: oneOf(true, false, 'legacy'),
  });
  const { defaultRules = {}, origin, onBlocked, keys = {}, rateLimitHeaders = true } = options;
  // Here too, since every route may have replaced them.
  validateInline(defaultRules, 'each route', DEFAULT_RULES);
  for (const [name, key] of Object.entries(keys)) checkOption(WHERE, `keys.${name}`, key ?? null, FUNCTION);
  return { defaultRules, origin, onBlocked, keys, rateLimitHeaders };
}
