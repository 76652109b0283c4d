import type { Attempt } from '../../kernel/attempt.js';
import type { BaseRule, Policy } from '../../kernel/policy.js';
import { Condition, type When } from '../keys/condition.js';

interface FilteredRule extends BaseRule {
  readonly limitApp?: string;
  readonly when?: When;
}

/** The origin that a rule is limited to, `'other'`, or undefined if it is for all. */
export function limitedTo({ limitApp }: FilteredRule): string | undefined {
  const origin = limitApp?.trim();
  return origin === '' || origin === 'default' ? undefined : origin;
}

/** Picks the calls that a rule applies to, by origin, entrance and `when`. */
export class CallFilter {
  /** The origins that have a rule of their own, and so are not 'other'. */
  named: ReadonlySet<string | undefined> | undefined = undefined;
  private readonly origin: string | undefined;
  private readonly condition: Condition | undefined;

  private constructor(
    rule: FilteredRule,
    private readonly entrance: string | undefined,
  ) {
    this.origin = limitedTo(rule);
    this.condition = rule.when && new Condition(rule.when);
  }

  /** Undefined for a rule that applies to all calls. */
  static of(rule: FilteredRule, entrance?: string): CallFilter | undefined {
    return (limitedTo(rule) ?? entrance ?? rule.when) === undefined ? undefined : new CallFilter(rule, entrance);
  }

  /** To be called whenever the policies beside this one may have changed. */
  update({ kind, rule, resource }: Policy): void {
    if (this.origin !== 'other') return;
    const siblings = resource.policies.filter((other) => other.kind === kind && (rule.dryRun || !other.rule.dryRun));
    this.named = new Set(siblings.map((other) => limitedTo(other.rule)).filter((origin) => origin !== 'other'));
  }

  accepts(attempt: Attempt): boolean {
    const { origin, entrance } = attempt.context;
    if (entrance !== (this.entrance ?? entrance)) return false;
    const isForOrigin = this.named ? origin !== '' && !this.named.has(origin) : origin === (this.origin ?? origin);
    return isForOrigin && (this.condition?.holdsFor(attempt) ?? true);
  }
}
