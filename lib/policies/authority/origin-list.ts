import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type Check, Denial, Policy, type Verdict } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { type ListedValues, listOf } from '../keys/listed-values.js';
import { originsIn, type ValidAuthorityRule } from './schema.js';

export class OriginList extends Policy<ValidAuthorityRule> implements Check {
  readonly kind = 'authority';
  private readonly listed: ListedValues<true>;

  constructor(rule: ValidAuthorityRule, resource: Resource) {
    super(rule, resource);
    const anonymous = rule.strategy === 'allow' && rule.allowAnonymous ? [''] : [];
    this.listed = listOf([...originsIn(rule.limitApp), ...anonymous]);
  }

  join(plan: Plan): void {
    plan.checks.push(this);
  }

  check({ context }: Attempt): Verdict {
    const isListed = this.listed.get(context.origin) === true;
    return isListed === (this.rule.strategy === 'allow') ? undefined : new Denial(this);
  }

  status(): number {
    return 403;
  }
}
