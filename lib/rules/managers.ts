import { quote } from '../kernel/util/text.js';
import type { AuthorityRule, ValidAuthorityRule } from '../policies/authority/schema.js';
import type { BulkheadRule, ValidBulkheadRule } from '../policies/bulkhead/schema.js';
import { type Breaker, breakersOf, type ForcedState } from '../policies/degrade/breaker.js';
import type { DegradeRule, ValidDegradeRule } from '../policies/degrade/schema.js';
import type { FlowRule, ValidFlowRule } from '../policies/flow/schema.js';
import type { ParamFlowRule, ValidParamFlowRule } from '../policies/param-flow/schema.js';
import type { RetryRule, ValidRetryRule } from '../policies/retry/schema.js';
import type { RouteRule, ValidRouteRule } from '../policies/route/schema.js';
import type { SystemRule, ValidSystemRule } from '../policies/system/schema.js';
import type { TimeoutRule, ValidTimeoutRule } from '../policies/timeout/schema.js';
import { KindManager } from './kind-manager.js';

/** The app's `authority` rules. Inject it, or use `rules.authority`. */
export class AuthorityRuleManager extends KindManager<AuthorityRule, ValidAuthorityRule> {}

/** The app's `system` rules. Inject it, or use `rules.system`. */
export class SystemRuleManager extends KindManager<SystemRule, ValidSystemRule> {}

/** The app's `paramFlow` rules. Inject it, or use `rules.paramFlow`. */
export class ParamFlowRuleManager extends KindManager<ParamFlowRule, ValidParamFlowRule> {}

/** The app's `flow` rules. Inject it, or use `rules.flow`. */
export class FlowRuleManager extends KindManager<FlowRule, ValidFlowRule> {}

/** The app's `bulkhead` rules. Inject it, or use `rules.bulkhead`. */
export class BulkheadRuleManager extends KindManager<BulkheadRule, ValidBulkheadRule> {}

/** The app's `timeout` rules. Inject it, or use `rules.timeout`. */
export class TimeoutRuleManager extends KindManager<TimeoutRule, ValidTimeoutRule> {}

/** The app's `retry` rules. Inject it, or use `rules.retry`. */
export class RetryRuleManager extends KindManager<RetryRule, ValidRetryRule> {}

/** The app's `route` rules. Inject it, or use `rules.route`. */
export class RouteRuleManager extends KindManager<RouteRule, ValidRouteRule> {}

/** The app's `degrade` rules. Inject it, or use `rules.degrade`. */
export class DegradeRuleManager extends KindManager<DegradeRule, ValidDegradeRule> {
  /** Holds the resource's breakers open or closed, whatever its calls do, until `release`. */
  force(resource: string, state: ForcedState): void {
    if (state !== 'open' && state !== 'closed') {
      throw new TypeError(`A breaker can be forced 'open' or 'closed', but not ${quote(state)}.`);
    }
    for (const breaker of this.breakersFor(resource)) breaker.force(state);
  }

  /** Hands forced breakers back to their rules. They start closed. */
  release(resource: string): void {
    for (const breaker of this.breakersFor(resource)) breaker.force(undefined);
  }

  private breakersFor(name: string): Breaker[] {
    // A name that only a pattern matches has no breaker until it is asked for.
    const breakers = breakersOf(this.registry.runtime.resources.obtain(name).policies);
    if (breakers.length === 0) throw new Error(`${quote(name)} has no breaker. Give it a degrade rule first.`);
    return breakers;
  }
}
