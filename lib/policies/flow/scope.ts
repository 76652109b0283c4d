import type { Attempt } from '../../kernel/attempt.js';
import type { Policy } from '../../kernel/policy.js';
import type { Scope } from '../../kernel/stats/scope.js';
import { CallFilter } from '../common/call-filter.js';
import type { ValidFlowRule } from './schema.js';

export function filterOf(rule: ValidFlowRule): CallFilter | undefined {
  return CallFilter.of(rule, rule.strategy === 'chain' ? rule.refResource : undefined);
}

/** The counts that a flow rule reads for a call from `origin`. */
export function scopeOf({ rule, resource }: Policy<ValidFlowRule>, origin: string): Scope | undefined {
  if (rule.strategy === 'relate') {
    return (rule.refResource === resource.name ? resource : resource.runtime.resources.find(rule.refResource!))?.scope;
  }
  if (rule.strategy === 'chain') return resource.entranceScope(rule.refResource!);
  return rule.limitApp === 'default' ? resource.scope : resource.originScope(origin);
}

/** 429 tells a caller to slow down, which is untrue of a limit deep inside that others have used up. */
export function flowStatus(rule: ValidFlowRule, { call: { operation }, context }: Attempt): number {
  const isInbound = operation.facesClient || operation.inbound || context.inbound;
  return isInbound || rule.limitApp !== 'default' ? 429 : 503;
}
