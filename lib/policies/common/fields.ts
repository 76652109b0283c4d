// The small build of zod, because every app loads these schemas as it starts.
import * as z from 'zod/mini';
import { faultOfPattern } from './pattern.js';

// Each message completes the sentence "<field> is <value>, but ...".

const NUMERAL = /^-?\d+(\.\d+)?([eE][-+]?\d+)?$/;

/** The description is what editors show on hover, and what the dashboard's form shows. */
export function described<T extends z.ZodMiniType>(field: T, description: string): T {
  const copy = field.clone();
  z.globalRegistry.add(copy, { description });
  return copy;
}

export function descriptionOf(field: z.ZodMiniType): string | undefined {
  return z.globalRegistry.get(field)?.description;
}

export function optional<T extends z.ZodMiniType>(field: T, description: string): z.ZodMiniOptional<T> {
  return described(z.optional(field), description);
}

export function defaulted<T extends z.ZodMiniType>(
  field: T,
  value: z.util.NoUndefined<z.output<T>>,
  description: string,
): z.ZodMiniDefault<T> {
  return described(z._default(field, value), description);
}

export function mapped<T extends z.ZodMiniType, Out>(
  schema: T,
  map: (value: z.output<T>) => Out,
): z.ZodMiniPipe<T, z.ZodMiniTransform<Awaited<Out>, z.output<T>>> {
  return z.pipe(schema, z.transform(map));
}

export interface Range {
  min?: number;
  /** A bound that the value itself may not take. */
  above?: number;
  max?: number;
  whole?: boolean;
  /** A sentence to add to the message. */
  hint?: string;
}

function describeRange({ min, above, max, whole, hint }: Range): string {
  const bounds = [min !== undefined && `at least ${min}`, above !== undefined && `above ${above}`];
  const text = [...bounds, max !== undefined && `at most ${max}`].filter(Boolean).join(' and ');
  return `must be a ${whole ? 'whole ' : ''}number${text && `, ${text}`}${hint ? `. ${hint}` : ''}`;
}

/** A number, or a string that is exactly one, as the environment and some config stores give them. */
export function number(range: Range): z.ZodMiniType<number, number | string> {
  const error = describeRange(range);
  const { whole, min, above, max } = range;
  const bounds = [
    min !== undefined && z.gte(min, { error }),
    above !== undefined && z.gt(above, { error }),
    max !== undefined && z.lte(max, { error }),
  ];
  const value = (whole ? z.int({ error }) : z.number({ error })).check(...bounds.filter((bound) => bound !== false));
  const numeral = mapped(z.string().check(z.regex(NUMERAL, { error })), Number);
  return z.union([value, z.pipe(numeral, value)], { error });
}

export const flag = z.union([z.boolean(), mapped(z.enum(['true', 'false']), (text) => text === 'true')], {
  error: 'must be true or false',
});

const NOT_BLANK = 'must be text that is not blank';
export const text = z.string({ error: NOT_BLANK }).check(z.regex(/\S/, { error: NOT_BLANK }));

/** Text that YAML or a dashboard may have saved as a number. */
export const label = z.union([z.string(), mapped(z.number(), String)], { error: 'must be text' });

export const scalar = z.union([z.string(), z.number(), z.boolean()], { error: 'must be text, a number or a boolean' });

/** One of some names, or the code that Sentinel has for it. */
export function choice<const Name extends string>(
  codes: Record<Name, number | undefined>,
): z.ZodMiniType<Name, Name | number | `${number}`> {
  const entries = Object.entries(codes) as [Name, number | undefined][];
  const nameOf = new Map<string | number, Name>();
  for (const [name, code] of entries) {
    for (const spelling of code === undefined ? [name] : [name, code, String(code)]) nameOf.set(spelling, name);
  }
  const list = entries.map(([name, code]) => `'${name}'${code === undefined ? '' : ` (${code})`}`).join(', ');
  const spelling = z.literal([...nameOf.keys()], { error: `must be one of ${list}` });
  return mapped(spelling, (value) => nameOf.get(value)!) as z.ZodMiniType<Name, Name | number>;
}

export function list<Item extends z.ZodMiniType>(item: Item): z.ZodMiniArray<Item> {
  return z.array(item, { error: 'must be a list' });
}

export function group<Shape extends z.core.$ZodShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  const fields = Object.keys(shape);
  // The names travel in the message, for the suggestion of a near one.
  return z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? fields.join(' ') : 'must be an object'),
  });
}

export const commonFields = {
  id: optional(label, 'A label. It has no effect.'),
  dryRun: optional(flag, 'Report what the rule would refuse, and refuse nothing. Default false.'),
};

export const resourceFields = {
  resource: described(text, 'The name of the resource, or a pattern if regex is true.'),
  regex: defaulted(flag, false, 'Whether resource is a pattern that must match a whole name.'),
  ...commonFields,
};

/** For kinds that refuse nothing, and so have no dry run. */
export const policyFields = { resource: resourceFields.resource, regex: resourceFields.regex, id: commonFields.id };

export const buckets = number({ min: 1, max: 1000, whole: true });

export const sampleCount = optional(
  buckets,
  'Count in this many buckets, as Sentinel does with 2. Default: an exact window.',
);

export const WHOSE_CALLS = "Whose calls: 'default' (all), one origin, or 'other' (the origins with no rule).";

/** For what Sentinel's tools write into a rule that has no use for it. */
export const WITHOUT_EFFECT = 'Written by Sentinel, and without effect.';

export type Complain = (field: string, message: string) => void;

/** Checks between the fields of a rule, once each is valid alone. */
export function crossCheck<Rule extends object>(
  check?: (rule: Rule, complain: Complain) => void,
): z.core.$ZodCheck<Rule> {
  return z.superRefine<Rule>((rule, context) => {
    const complain: Complain = (field, message) =>
      context.addIssue({ code: 'custom', path: field.split('.'), message });
    const { regex, resource } = rule as { regex?: boolean; resource: string };
    const fault = regex ? faultOfPattern(resource) : undefined;
    if (fault !== undefined) complain('resource', fault);
    check?.(rule, complain);
  });
}
