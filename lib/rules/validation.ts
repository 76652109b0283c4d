import type * as z from 'zod/mini';
import type { BaseRule } from '../kernel/policy.js';
import { isRecord } from '../kernel/util/options.js';
import { didYouMean, oneLine, quote } from '../kernel/util/text.js';
import type { RuleKind } from '../policies/kind.js';
import { KINDS } from './kinds.js';
import { isInKeyList, maskKey, maskRule, maskSecrets, maskWhenPrinted } from './masking.js';
import { normalize } from './normalize.js';

/** One fault in a rule document. */
export interface RuleProblem {
  /** Where in the document, such as `['flow', 0, 'count']`. */
  path: (string | number)[];
  /** Names the field, its value and the fix. */
  message: string;
}

const MAX_PROBLEMS_SHOWN = 50;
/** Each problem costs far more memory than the text that caused it, so validation stops here. */
const MAX_PROBLEMS = 1000;

/** Some rules were bad, so none were loaded. */
export class RuleValidationError extends Error {
  override readonly name = 'RuleValidationError';

  constructor(
    /** The first 1,000. The message shows the first 50. */
    readonly problems: readonly RuleProblem[],
    where?: string,
  ) {
    const lines = problems.slice(0, MAX_PROBLEMS_SHOWN).map(({ message }) => `\n  - ${message}`);
    if (problems.length > lines.length) lines.push(`\n  - and ${problems.length - lines.length} more`);
    super(`Invalid rules${where === undefined ? '' : ` in ${where}`}:${lines.join('')}`);
  }
}

export type ValidRules = Map<RuleKind, BaseRule[]>;

export function validateDocument(document: unknown, where?: string): ValidRules {
  const problems: RuleProblem[] = [];
  const valid: ValidRules = new Map();
  if (!isDocument(document)) {
    const message = `The rules are ${shown(document)}, but must be lists by kind, such as { flow: [...] }.`;
    throw new RuleValidationError([{ path: [], message }], where);
  }
  for (const [name, rules] of Object.entries(document)) {
    if (problems.length >= MAX_PROBLEMS) break;
    if (rules === undefined || name === '$schema' || name === '_comment') continue;
    const kind = KINDS.get(name);
    if (kind === undefined) {
      const hint = didYouMean(name, KINDS.keys()) || ` The kinds are ${[...KINDS.keys()].join(', ')}.`;
      problems.push({ path: [name], message: `${quote(name)} is not a kind of rule.${hint}` });
    } else if (!Array.isArray(rules)) {
      problems.push({ path: [name], message: `${name} is ${shown(rules)}, but must be a list of rules.` });
    } else valid.set(kind, Array.from(rules, (rule, index) => validateRule(kind, rule, index, problems)));
  }
  if (problems.length > 0) throw new RuleValidationError(problems.slice(0, MAX_PROBLEMS), where);
  return valid;
}

/** For rules that leave their resource out, and may be a single rule in the place of a list. */
export function validateInline(rules: unknown, resource: string, where: string): ValidRules {
  if (!isDocument(rules)) return validateDocument(rules, where);
  const place = (kind: string, rule: unknown, index: number): unknown => {
    if (!isRecord(rule)) return rule;
    if (kind === 'system') {
      const message = 'A system rule is about the whole process, and cannot belong to one resource.';
      throw new RuleValidationError([{ path: [kind, index], message }], where);
    }
    if ((rule.resource ?? resource) === resource) return { ...rule, resource };
    const wanted = `${quote(resource)} or left out`;
    const message = `${kind}[${index}]: resource is ${quote(rule.resource)}, but must be ${wanted}.`;
    throw new RuleValidationError([{ path: [kind, index, 'resource'], message }], where);
  };
  const given = Object.entries(rules).filter(([, list]) => list !== undefined);
  const placed = given.map(([kind, list]) => [kind, [list].flat().map((rule, index) => place(kind, rule, index))]);
  return validateDocument(Object.fromEntries(placed), where);
}

/** A promise that was not awaited, or a Map, has no fields, and would pass for a document without rules. */
function isDocument(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && ['[object Object]', '[object Module]'].includes(Object.prototype.toString.call(value));
}

function validateRule(kind: RuleKind, saved: unknown, index: number, problems: RuleProblem[]): BaseRule {
  if (problems.length >= MAX_PROBLEMS) return {};
  const rule = normalize(saved);
  const result = kind.schema.safeParse(rule, { abortEarly: sizeOf(rule) > MAX_PROBLEMS } as object);
  if (result.success) {
    maskWhenPrinted(result.data);
    return deepFreeze(result.data);
  }
  const resource = isRecord(rule) && typeof rule.resource === 'string' ? ` (${quote(rule.resource)})` : '';
  const issues = result.error.issues.slice(0, MAX_PROBLEMS);
  for (const { path, message } of issues.flatMap((issue) => explain(issue, kind, rule))) {
    problems.push({ path: [kind.name, index, ...path], message: `${kind.name}[${index}]${resource}: ${message}` });
  }
  return {};
}

/** How many values a rule holds, counted until that is known to be many. */
function sizeOf(rule: unknown): number {
  const objects = new Set([rule]);
  let size = 0;
  for (const object of objects) {
    const values = Object.values(object ?? {});
    if ((size += values.length) > MAX_PROBLEMS) break;
    for (const value of values) if (typeof value === 'object') objects.add(value);
  }
  return size;
}

/** A value for a message. The keys that a rule lists may be secrets. */
function shown(value: unknown, path: readonly PropertyKey[] = []): string {
  if (value === undefined) return 'missing';
  if (!isInKeyList(path)) return quote(isDocument(value) || Array.isArray(value) ? maskRule(value) : value);
  if (typeof value !== 'object') return quote(path.at(-1) === 'count' ? value : maskKey(String(value)));
  return Array.isArray(value) ? `a list of ${value.length}` : value === null ? 'null' : 'an object';
}

function explain(issue: z.core.$ZodIssue, kind: RuleKind, rule: unknown): RuleProblem[] {
  const path = issue.path as (string | number)[];
  if (issue.code === 'unrecognized_keys') {
    const holder = path.length === 0 ? `a ${kind.name} rule` : path.join('.');
    return issue.keys.slice(0, MAX_PROBLEMS_SHOWN).map((field) => {
      const known = kind.hints !== undefined && Object.hasOwn(kind.hints, field);
      const hint = known ? ` ${kind.hints![field]}` : didYouMean(field, issue.message.split(' ')) || ' Remove it.';
      const name = isInKeyList(path) ? maskSecrets(field) : field;
      return { path: [...path, name], message: `${quote(name)} is not a field of ${holder}.${hint}` };
    });
  }
  const value = path.reduce((holder, step) => (holder as Record<string, unknown> | undefined)?.[step], rule);
  const message = `${path.join('.') || 'The rule'} is ${shown(value, path)}, but ${oneLine(issue.message)}`;
  return [{ path, message: message.endsWith('.') ? message : `${message}.` }];
}

function deepFreeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}
