import type { BaseRule } from '../kernel/policy.js';
import type { Needs } from '../policies/kind.js';
import { KINDS } from './kinds.js';

/** A rule with the name of its kind. A policy is one. */
export interface KindedRule {
  readonly kind: string;
  readonly rule: BaseRule;
}

export function needsOf({ kind, rule }: KindedRule): Needs {
  return KINDS.get(kind)!.needs?.(rule) ?? {};
}

/** What a rule reads of the request, such as `['user', 'id']`. */
export function requestPathsOf({ keys = [] }: Needs): string[][] {
  return keys.flatMap(({ paramIdx, paramPath }) => (paramIdx === undefined && paramPath ? [paramPath.split('.')] : []));
}
