import type * as z from 'zod/mini';
import { choice, crossCheck, defaulted, described, flag, group, label, resourceFields } from '../common/fields.js';

export function originsIn(limitApp: string): string[] {
  return limitApp
    .split(',')
    .map((name) => name.trim())
    .filter(Boolean);
}

export const authoritySchema = group({
  ...resourceFields,
  limitApp: described(label, 'Origins, separated by commas.'),
  strategy: defaulted(choice({ allow: 0, deny: 1 }), 'allow', 'Whether only these may call, or all but these.'),
  allowAnonymous: defaulted(flag, false, 'Whether a call with no origin passes an allow-list.'),
}).check(
  crossCheck((rule, complain) => {
    if (originsIn(rule.limitApp).length === 0) complain('limitApp', 'must name at least one origin');
    if (rule.limitApp.includes('，')) complain('limitApp', 'a full-width comma does not separate names. Use ","');
  }),
);

/** Lets only some origins call a resource, or keeps some out. */
export type AuthorityRule = z.input<typeof authoritySchema>;
/** A `authority` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidAuthorityRule = z.output<typeof authoritySchema>;
