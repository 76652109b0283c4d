import { keysOfConditions } from '../keys/condition.js';
import type { RuleKind } from '../kind.js';
import { Router } from './router.js';
import { type RouteRule, routeSchema, type ValidRouteRule } from './schema.js';

export const routeKind: RuleKind<'route', RouteRule, ValidRouteRule> = {
  name: 'route',
  order: 90,
  schema: routeSchema,
  hints: {
    dryRun: 'A route refuses nothing, so it has no dry run.',
    sticky: 'Name the sticky key with paramIdx or paramPath.',
  },
  identity: () => [],
  needs: (rule) => ({
    keys: [rule, ...keysOfConditions(...rule.routes.map(({ when }) => when))],
    repeatableBody: true,
  }),
  createPolicy: (rule, resource) => new Router(rule, resource),
};
