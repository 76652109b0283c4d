import type { RuleKind } from '../kind.js';
import { OriginList } from './origin-list.js';
import { type AuthorityRule, authoritySchema, type ValidAuthorityRule } from './schema.js';

export const authorityKind: RuleKind<'authority', AuthorityRule, ValidAuthorityRule> = {
  name: 'authority',
  order: 10,
  schema: authoritySchema,
  // A later allow-list replaces an earlier one. Deny-lists add up: banning one caller must not pardon another.
  identity: (rule) => [rule.strategy === 'deny' && rule.limitApp],
  needs: () => ({ origin: true }),
  createPolicy: (rule, resource) => new OriginList(rule, resource),
};
