import type { Priority } from '../../algorithms/overload/pacer.js';
import { ERROR_POLICY_OPTIONS, type FailurePolicy } from '../../kernel/errors/outcome.js';
import { FUNCTION, isRecord, oneOf, type OptionSpec } from '../../kernel/util/options.js';
import type { InlineRules } from '../../rules/kinds.js';
import { EVENT_CHOICES, type EventChoices } from './event-options.js';

/** What `@SentinelRoute` takes. A handler's options replace its class's. */
export interface RouteOptions extends Omit<FailurePolicy, 'retryIf'>, EventChoices {
  /** Rules without their `resource` field. A handler's rules of a kind replace its class's. */
  rules?: Omit<InlineRules, 'retry' | 'route'>;
  /** An adaptive `system` rule sheds `'low'` first and `'critical'` last. Default `'normal'`. */
  priority?: Priority;
}

export const ROUTE_METADATA = 'nestjs-sentinel:route';
export const SKIP = 'skip';
export const PRIORITIES: readonly Priority[] = ['low', 'normal', 'critical'];

export type RouteMetadata = RouteOptions | typeof SKIP;

export const ROUTE_OPTIONS: OptionSpec<RouteOptions> = {
  ...ERROR_POLICY_OPTIONS,
  ...EVENT_CHOICES,
  isFailedResult: FUNCTION,
  rules: [isRecord, 'rules by kind'],
  priority: oneOf(...PRIORITIES),
};
