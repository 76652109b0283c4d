import type { Attempt } from '../../kernel/attempt.js';
import { TimeoutException } from '../../kernel/errors/exceptions.js';
import type { Plan } from '../../kernel/plan.js';
import { type Listener, Policy, type Retrier } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { DURATION, durationMs } from '../../kernel/util/duration.js';
import { checkOption } from '../../kernel/util/options.js';
import { quote } from '../../kernel/util/text.js';
import { RetryBudget } from './budget.js';
import { requestedPauseMs } from './retry-after.js';
import type { ValidRetryRule } from './schema.js';

const DEFAULT_BUDGET = 0.2;
const WARNING_INTERVAL_MS = 60_000;

export class RetryPolicy extends Policy<ValidRetryRule> implements Listener, Retrier {
  readonly kind = 'retry';
  private budget: RetryBudget;
  private warnedAt = -Infinity;

  constructor(rule: ValidRetryRule, resource: Resource, previous: Policy | undefined) {
    super(rule, resource);
    this.budget = previous instanceof RetryPolicy ? previous.budget : new RetryBudget();
  }

  join(plan: Plan): void {
    if (plan.retrier instanceof RetryPolicy && quote(plan.retrier.rule) !== quote(this.rule)) {
      const { runtime, name } = this.resource;
      runtime.warnOnce(`retries ${name}`, `${quote(name)} has several retry rules. Only ${quote(this.rule)} applies.`);
    }
    plan.startListeners.push(this);
    plan.retrier = plan.needsAsync = this;
  }

  onStart({ call }: Attempt, now: number): void {
    if (call.attempts === 1) this.budget.earn(now);
  }

  backoffMs(attempt: Attempt, now: number): number | undefined {
    const { maxAttempts, backoffMs, maxBackoffMs } = this.rule;
    const { error, call } = attempt;
    if (call.attempts >= maxAttempts || !this.isRepeatable(attempt)) return undefined;
    const requestedMs = attempt.consult(() => requestedPauseMs(error, now), 0);
    if (requestedMs > maxBackoffMs || !this.spendBudget(now)) return undefined;
    // The jitter comes on top of a requested pause, or all who were told the same time would return together.
    const jitterMs =
      chosenPauseMs(attempt) ?? Math.random() * Math.min(maxBackoffMs, backoffMs * 2 ** (call.attempts - 1));
    const delayMs = Math.min(maxBackoffMs, Math.max(0, requestedMs) + jitterMs);
    const { runtime, name, stats } = this.resource;
    stats.retries++;
    runtime.events.emit({ type: 'retry', resource: name, attempt: call.attempts + 1, delayMs, error });
    return delayMs;
  }

  override reset(key: string | undefined): void {
    if (key === undefined) this.budget = new RetryBudget();
  }

  private spendBudget(now: number): boolean {
    const { budget = DEFAULT_BUDGET } = this.rule;
    if (budget === false || this.budget.spend(budget, now)) return true;
    const { runtime, name, stats } = this.resource;
    stats.retriesDenied++;
    if (now - this.warnedAt < WARNING_INTERVAL_MS) return false;
    this.warnedAt = now;
    runtime.logger.warn(
      `${quote(name)} has used up its retry budget, so failures are not repeated (${stats.retriesDenied} so far). ` +
        `To allow more, raise the rule's budget from ${budget}, or set it to false.`,
    );
    return false;
  }

  private isRepeatable(attempt: Attempt): boolean {
    const { error } = attempt;
    const { operation } = attempt.call;
    // Our own timeout or that of a resource inside: either way the work may still take effect.
    if (error instanceof TimeoutException && !this.rule.idempotent) return false;
    return attempt.consult(() => operation.retryIf?.(error) ?? operation.retryIf === undefined, false);
  }
}

/** Undefined if the operation has no function for it, or that fails. */
function chosenPauseMs(attempt: Attempt): number | undefined {
  const { operation, attempts } = attempt.call;
  if (operation.backoff === undefined) return undefined;
  return attempt.consult(() => {
    const pause = operation.backoff!(attempts, attempt.error) ?? null;
    checkOption('@Retry', 'the result of backoff', pause, DURATION);
    return durationMs(pause);
  }, undefined);
}
