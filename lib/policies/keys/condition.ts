import * as z from 'zod/mini';
import type { Attempt } from '../../kernel/attempt.js';
import { NOT_APPLICABLE } from '../../kernel/request-view.js';
import { crossCheck, group, list, optional, scalar } from '../common/fields.js';
import type { KeyUse } from '../kind.js';
import { checkKeySource, hasKey, keyFields, keyOf, KeyReader } from './key-reader.js';
import { type ListedValues, listOf } from './listed-values.js';

const scalars = list(scalar).check(z.minLength(1, { error: 'must list at least one value' }));

export const conditionSchema = group({
  ...keyFields,
  in: optional(scalars, 'The rule applies if the value is one of these.'),
  notIn: optional(scalars, 'The rule applies unless the value is one of these.'),
}).check(
  crossCheck((when, complain) => {
    if (!hasKey(when)) complain('paramPath', 'it or paramIdx must say which value to test');
    if ((when.in === undefined) === (when.notIn === undefined)) {
      complain('in', 'exactly one of in and notIn must be set');
    }
    checkKeySource(when, complain);
  }),
);

export type When = z.output<typeof conditionSchema>;

/** Limits a rule to some calls. A value that is missing is in no list. */
export class Condition {
  readonly reader: KeyReader;
  private readonly listed: ListedValues<true>;
  private readonly wanted: boolean;

  constructor(when: When) {
    this.reader = new KeyReader(when);
    this.listed = listOf((when.in ?? when.notIn)!.map((value) => this.reader.spell(String(value))));
    this.wanted = when.in !== undefined;
  }

  holdsFor(attempt: Attempt): boolean {
    const value = this.reader.read(attempt);
    if (value === NOT_APPLICABLE && this.reader.readsRequest) return false;
    const key = keyOf(value);
    return (key !== undefined && this.listed.get(key) === true) === this.wanted;
  }
}

export function keysOfConditions(...conditions: (When | undefined)[]): KeyUse[] {
  return conditions.flatMap((when) => (when ? { ...when, listed: when.in ?? when.notIn } : []));
}

/** A replacer for `JSON.stringify`. The order of a condition's values means nothing. */
export function sortLists(field: string, value: unknown): unknown {
  return field === 'in' || field === 'notIn' ? (value as unknown[]).map(String).sort() : value;
}

/** Whether some call may meet both conditions. */
export function mayOverlap(a: When | undefined, b: When | undefined): boolean {
  if (!a || !b || a.paramIdx !== b.paramIdx || a.paramPath !== b.paramPath) return true;
  const [listing, other] = a.in ? [a, b] : [b, a];
  const values = new Set((other.in ?? other.notIn)!.map(String));
  return listing.in?.some((value) => values.has(String(value)) === (other.in !== undefined)) ?? true;
}
