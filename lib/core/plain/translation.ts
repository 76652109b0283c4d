import type { Expectation } from '../../kernel/util/options.js';
import { checkKeySource, type KeySource } from '../../policies/keys/key-reader.js';
import type { InlineRules } from '../../rules/kinds.js';
import type { Lookup, LookupFunction } from './lookups.js';

/** A path into the current request, such as `'ip'`, `'user.id'` or `'keys.tenant'`. */
export type RequestPath =
  | 'ip'
  | 'method'
  | 'user'
  | `${'headers' | 'params' | 'query' | 'body' | 'cookies' | 'session' | 'user' | 'keys'}.${string}`;

/**
 * A path into the request, or a function, which may be async. On a handler the function gets the request and the
 * `ExecutionContext`, and elsewhere the method's arguments.
 */
export type Source<Result> = RequestPath | LookupFunction<Result | null | undefined>;

/** Where a key is. */
export type KeyOption = Source<string | number | bigint | boolean>;

function isPath(value: unknown): value is RequestPath {
  if (typeof value !== 'string') return false;
  let isValid = true;
  checkKeySource({ paramPath: value }, () => (isValid = false));
  return isValid;
}

export function isSource(value: unknown): value is Source<unknown> {
  return typeof value === 'function' || isPath(value);
}

export const SOURCE: Expectation = [isSource, "a function, or a path into the request such as 'user.id'"];

export function orSource([accepts, wanted]: Expectation): Expectation {
  return [(value) => accepts(value) || isSource(value), `${wanted}, ${SOURCE[1]}`];
}

/** The rules that some options in plain words stand for, and the functions whose results those rules read. */
export class Translation {
  readonly rules: Record<string, object[]> = {};
  /** By the name that follows `values.` in a rule's path. */
  readonly lookups: Record<string, Lookup> = {};

  constructor(
    readonly hasStore: boolean,
    /** What a rate is counted by if it names no key. */
    readonly defaultKey?: RequestPath,
  ) {}

  add(kind: keyof InlineRules, rule: object): void {
    (this.rules[kind] ??= []).push(Object.fromEntries(Object.entries(rule).filter(([, value]) => value !== undefined)));
  }

  /** Undefined for a constant. */
  sourceOf(where: string, option: string, value: unknown): KeySource | undefined {
    if (typeof value !== 'function') return isPath(value) ? { paramPath: value } : undefined;
    let name = option;
    for (let ordinal = 2; name in this.lookups; ordinal++) name = `${option}${ordinal}`;
    this.lookups[name] = { label: `The function ${option} of ${where}`, read: value as LookupFunction };
    return { paramPath: `values.${name}` };
  }
}
