import { isRecord } from '../kernel/util/options.js';

/** What Sentinel's dashboard and clients write beside a rule's own fields. */
export const BOOKKEEPING = ['app', 'ip', 'port', 'gmtCreate', 'gmtModified', 'passCount', '_comment'];

export const MAX_DEPTH = 8;

/** A rule as Sentinel's tools save it, reduced to its own fields. */
export function normalize(saved: unknown): unknown {
  if (!isRecord(saved)) return saved;
  const { rule: nested, ...flat } = withoutNulls(saved, 0, new Map()) as Record<string, unknown>;
  if (nested !== undefined && !isRecord(nested)) return { ...flat, rule: nested };
  // Where both are written, the serialiser replaces the second copy of an object with a reference to the first.
  const own = Object.entries(nested ?? {}).filter(([, value]) => !(isRecord(value) && '$ref' in value));
  const rule = { ...flat, ...Object.fromEntries(own) };
  for (const field of BOOKKEEPING) if (field in rule) delete rule[field];
  return rule;
}

/** Java writes null for a field that is not set. Each object is copied once: an ORM's row is full of cycles. */
function withoutNulls(value: unknown, depth: number, copies: Map<object, object>): unknown {
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return value;
  if (copies.has(value)) return copies.get(value);
  copies.set(value, value);
  const copyOf = (item: unknown): unknown => withoutNulls(item, depth + 1, copies);
  const isSet = ([, item]: [string, unknown]): boolean => item !== null && item !== undefined;
  const copy = Array.isArray(value)
    ? value.map(copyOf)
    : Object.fromEntries(Object.entries(value).filter(isSet).map(([field, item]) => [field, copyOf(item)]));
  copies.set(value, copy);
  return copy;
}
