import type { ExecutionContext } from '@nestjs/common';
import { checkRateLimit, type RateLimitOptions } from '../../core/plain/rate-limit.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import { ANYTHING, checkOption, checkOptions, FUNCTION, isRecord, oneOf } from '../../kernel/util/options.js';
import { validateInline } from '../../rules/validation.js';
import type { RouteOptions } from './route-options.js';

type Key = string | number | boolean | bigint | null | undefined;

/* eslint-disable @typescript-eslint/no-explicit-any -- so that a function can declare its adapter's request type */
/** Gives a request's key. It may be async. */
export type KeyFunction = (request: any, context: ExecutionContext) => Key | PromiseLike<Key>;

/** A key function, and when to call it. */
export interface StagedKey {
  /** The function. */
  read: KeyFunction;
  /** Default `'afterGuards'`, which is whatever the guards have decided. */
  stage?: 'beforeGuards' | 'afterGuards' | 'afterInterceptors';
}

/** The module's option `http`. */
export interface HttpOptions {
  /** Rules for each HTTP route and GraphQL root field, counted apart. A route's own rules of a kind replace them. */
  defaultRules?: RouteOptions['rules'];
  /** A limit on each HTTP route and GraphQL root field that has no `@RateLimit`. With a `name`, they share it. */
  rateLimit?: RateLimitOptions | readonly RateLimitOptions[];
  /** Names the caller, once the guards have let it in. There is no default, because a header proves nothing. */
  origin?: KeyFunction;
  /** Keys that rules read as `keys.<name>`. A plain function is called after the guards, whatever they have decided. */
  keys?: Readonly<Record<string, KeyFunction | StagedKey>>;
  /** Hears every refusal of a request. Default: refusals are summed into a log line, at most one a minute. */
  onBlocked?(error: BlockException, request: any): unknown;
  /** Whether to send `RateLimit` and `RateLimit-Policy`. Default true. `'legacy'` sends `X-RateLimit-*` instead. */
  rateLimitHeaders?: boolean | 'legacy';
}
/* eslint-enable @typescript-eslint/no-explicit-any */

export interface ValidHttpOptions extends HttpOptions {
  keys: Readonly<Record<string, Required<StagedKey>>>;
  rateLimit: readonly RateLimitOptions[];
}

const WHERE = "SentinelModule's http";
export const DEFAULT_RULES = `${WHERE}.defaultRules`;

export const DEFAULT_LIMIT = `${WHERE}.rateLimit`;

function checkKey(name: string, key: KeyFunction | StagedKey): Required<StagedKey> {
  const staged = (isRecord(key) ? key : { read: key }) as StagedKey;
  checkOption(WHERE, `keys.${name}`, staged.read ?? null, FUNCTION);
  const stage = oneOf('beforeGuards', 'afterGuards', 'afterInterceptors');
  checkOptions(`${WHERE}.keys.${name}`, staged, { read: FUNCTION, stage });
  return { read: staged.read, stage: staged.stage ?? 'afterGuards' };
}

export function checkHttpOptions(options: HttpOptions = {}): ValidHttpOptions {
  checkOptions(WHERE, options, {
    defaultRules: ANYTHING,
    rateLimit: ANYTHING,
    origin: FUNCTION,
    keys: [isRecord, 'functions by name'],
    onBlocked: FUNCTION,
    rateLimitHeaders: oneOf(true, false, 'legacy'),
  });
  const { defaultRules = {}, origin, onBlocked, rateLimitHeaders = true } = options;
  // Here too, since every route may have replaced them.
  validateInline(defaultRules, 'each route', DEFAULT_RULES);
  const keys = Object.fromEntries(Object.entries(options.keys ?? {}).map(([name, key]) => [name, checkKey(name, key)]));
  const rateLimit = [options.rateLimit ?? []].flat();
  for (const limit of rateLimit) checkRateLimit(DEFAULT_LIMIT, limit);
  return { defaultRules, rateLimit, origin, onBlocked, keys, rateLimitHeaders };
}
