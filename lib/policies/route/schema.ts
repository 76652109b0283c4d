import * as z from 'zod/mini';
import {
  choice,
  crossCheck,
  defaulted,
  described,
  flag,
  group,
  list,
  number,
  policyFields,
  text,
} from '../common/fields.js';
import { conditionSchema } from '../keys/condition.js';
import { checkKeySource, hasKey, keyFields } from '../keys/key-reader.js';

const targets = list(
  group({
    name: described(text, 'Passed to the body. The target is also the resource "<resource>@<name>".'),
    weight: defaulted(number({ min: 0 }), 1, 'Its share of the calls. 0 gives it none.'),
  }),
)
  .check(z.refine((all) => all.some(({ weight }) => weight > 0), { error: 'must hold a target with a weight above 0' }))
  .check(
    z.refine((all) => new Set(all.map(({ name }) => name)).size === all.length, {
      error: 'must name each target once',
    }),
  );

const route = group({
  when: described(conditionSchema, 'The calls that this route takes.'),
  targets: described(targets, 'Where they go.'),
});

export const routeSchema = group({
  resource: policyFields.resource,
  id: policyFields.id,
  targets: described(targets, 'For the calls that no entry of routes takes.'),
  strategy: defaulted(choice({ weighted: undefined, ordered: undefined }), 'weighted', 'How a target is picked.'),
  routes: defaulted(list(route), [], 'The first that matches is used.'),
  ...keyFields,
  idempotent: defaulted(flag, false, 'Whether a call that failed on one target may be sent to another.'),
}).check(
  crossCheck((rule, complain) => {
    checkKeySource(rule, complain);
    if (hasKey(rule) && rule.strategy === 'ordered') complain('strategy', "a sticky key needs the strategy 'weighted'");
  }),
);

/** Spreads the calls of `sentinel.route` over targets. */
export type RouteRule = z.input<typeof routeSchema>;
/** A `route` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidRouteRule = z.output<typeof routeSchema>;
