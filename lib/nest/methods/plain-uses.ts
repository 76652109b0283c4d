import type { Engine } from '../../core/engine.js';
import { checkRateLimit, type RateLimitOptions, rateRuleOf } from '../../core/plain/rate-limit.js';
import { Translation } from '../../core/plain/translation.js';
import type { Operation } from '../../kernel/operation.js';
import type { MethodSite } from './method-site.js';
import type { ResourceOptions } from './resource-options.js';

/** One use of a decorator in plain words, such as `@RateLimit`. */
export interface PlainUse {
  readonly decorator: string;
  /** Whether it stays with the method of a handler. All else belongs to the handler's route. */
  readonly isAroundMethod?: boolean;
  /** What it says that no rule can hold. */
  readonly options?: PlainOptions;
  translate?(translation: Translation): void;
}

export type PlainOptions = Pick<ResourceOptions, 'fallback' | 'isFailure' | 'retryIf'> & Pick<Operation, 'backoff'>;

export interface Translated {
  readonly translation: Translation;
  readonly options: PlainOptions;
}

export function rateLimitUse(where: string, options: RateLimitOptions): PlainUse {
  checkRateLimit(where, options);
  if (options.limit === Infinity) return { decorator: 'RateLimit' };
  return { decorator: 'RateLimit', translate: (into) => into.add('paramFlow', rateRuleOf(where, options, into)) };
}

/** A method's uses replace its class's of the same decorator. `sites` are one method's, the nearest class's first. */
export function usesOf(sites: readonly MethodSite[]): PlainUse[] {
  const own = sites.find(({ uses }) => uses.length > 0)?.uses ?? [];
  const ofClass = sites.find(({ classUses }) => classUses.length > 0)?.classUses ?? [];
  return [...ofClass.filter(({ decorator }) => !own.some((use) => use.decorator === decorator)), ...own];
}

/** Puts the rules that the uses stand for in force. */
export function declareUses(
  uses: readonly PlainUse[],
  { engine, owner, resource, isWeb }: { engine: Engine; owner: string; resource: string; isWeb?: boolean },
): Translated {
  const translation = new Translation(engine.fleet !== undefined, isWeb ? 'ip' : undefined);
  for (const use of uses) use.translate?.(translation);
  const hasRules = Object.keys(translation.rules).length > 0;
  if (hasRules) engine.registry.declare(`the decorators on ${owner}`, resource, translation.rules);
  const options = uses.flatMap((use) => Object.entries(use.options ?? {})).filter(([, value]) => value !== undefined);
  return { translation, options: Object.fromEntries(options) };
}
