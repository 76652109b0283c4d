import type * as z from 'zod/mini';
import { isTimeZone } from '../../algorithms/rate/calendar.js';
import { choice, type Complain, crossCheck, group, number, optional, text } from '../common/fields.js';
import { checkKeySource, hasKey, keyFields, type KeySource } from '../keys/key-reader.js';
import { behaviorOf, type RateRule } from '../rate/fields.js';

const source = group(keyFields).check(
  crossCheck((it, complain) => {
    if (!hasKey(it)) complain('paramPath', 'it or paramIdx must say where the value is');
    checkKeySource(it, complain);
  }),
);

/** The fields by which a rate's numbers depend on the call or on the date, or its counts are a group's. */
export const variableFields = {
  countFrom: optional(source, 'Where a call has its limit. count is then the default, and 0 stands for none.'),
  intervalFrom: optional(source, 'Where a call has its interval, as a duration.'),
  cost: optional(number({ min: 0 }), 'What a call costs. Default 1.'),
  costFrom: optional(source, 'Where a call has its cost.'),
  blockForFrom: optional(source, 'Where a call has the length of its lock-out, as a duration.'),
  resets: optional(
    choice({ daily: undefined, weekly: undefined, monthly: undefined }),
    'Counts by the calendar, in the place of durationInSec.',
  ),
  timeZone: optional(text, "The calendar's time zone, such as 'Europe/Paris'. Default 'UTC'."),
  group: optional(text, 'Rules of one group and interval share their counts, on any resources.'),
};

export type VariableRule = { [Field in keyof typeof variableFields]?: z.output<(typeof variableFields)[Field]> };

const FIELDS = Object.keys(variableFields) as (keyof VariableRule)[];

export function isVariable(rule: VariableRule): boolean {
  return FIELDS.some((field) => rule[field] !== undefined);
}

export function sourcesOf({ countFrom, intervalFrom, costFrom, blockForFrom }: VariableRule): KeySource[] {
  return [countFrom, intervalFrom, costFrom, blockForFrom].filter((it) => it !== undefined);
}

/** Tells rules apart that count over different times. */
export function intervalOf(rule: VariableRule & { durationInSec: number }): unknown {
  return rule.resets ? [rule.resets, rule.timeZone ?? 'UTC'] : (rule.intervalFrom ?? rule.durationInSec);
}

export function checkVariableFields(
  rule: VariableRule & RateRule & { blockForSec?: number },
  complain: Complain,
): void {
  for (const field of rule.grade === 'qps' ? [] : FIELDS) {
    if (rule[field] !== undefined) complain(field, "only a rate has it. Use the grade 'qps'");
  }
  if (rule.costFrom && rule.cost !== undefined) complain('cost', 'costFrom is set too. Keep one');
  if (rule.blockForFrom && rule.blockForSec) complain('blockForSec', 'blockForFrom is set too. Keep one');
  if (rule.maxWaitMs && (rule.blockForSec || rule.blockForFrom)) {
    complain('maxWaitMs', 'a key that is over its limit either waits or is locked out. Keep one');
  }
  if (rule.timeZone !== undefined && !rule.resets) complain('timeZone', 'only a rule with resets has one');
  else if (rule.timeZone !== undefined && !isTimeZone(rule.timeZone)) {
    complain('timeZone', "must be a time zone, such as 'Europe/Paris'");
  }
  if (rule.resets && (rule.intervalFrom || rule.maxWaitMs || !behaviorOf(rule).endsWith('-window'))) {
    complain('resets', 'a quota by the calendar has no intervalFrom, maxWaitMs or bucket. Remove that');
  }
}
