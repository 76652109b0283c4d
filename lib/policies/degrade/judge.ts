import {
  CountWindow,
  type FailureTally,
  type FailureWindow,
  TimeWindow,
} from '../../algorithms/breaker/failure-window.js';
import { WindowSpec } from '../../algorithms/rate/hit-log.js';
import type { Attempt } from '../../kernel/attempt.js';
import { isFailed } from '../../kernel/errors/outcome.js';
import type { ValidDegradeRule } from './schema.js';

/** Which calls a degrade rule counts as bad, and when there have been too many. */
export class Judge {
  readonly slowAboveMs: number | undefined;

  constructor(private readonly rule: ValidDegradeRule) {
    this.slowAboveMs = rule.grade === 'slow-ratio' ? Math.round(rule.count) : undefined;
  }

  /** With one bucket, a rule does exactly what Sentinel's does. */
  get isSentinels(): boolean {
    return this.rule.sampleCount === 1;
  }

  createWindow(): FailureWindow {
    const { lastCalls, statIntervalMs, sampleCount } = this.rule;
    if (lastCalls !== undefined) return new CountWindow(lastCalls);
    return new TimeWindow(new WindowSpec(statIntervalMs, { buckets: sampleCount }), !this.isSentinels);
  }

  /** Whether the other judge's window is one that this judge would have filled the same way. */
  countsLike(other: Judge): boolean {
    const fields = ['lastCalls', 'statIntervalMs', 'sampleCount'] as const;
    return this.slowAboveMs === other.slowAboveMs && fields.every((field) => this.rule[field] === other.rule[field]);
  }

  /** Undefined for a call that says nothing about the dependency. */
  isBad({ countedOutcome: outcome, latencyMs }: Attempt): boolean | undefined {
    const isNeutral = outcome === 'cancelled' || outcome === 'inner-refusal';
    if (this.slowAboveMs === undefined) return isNeutral ? undefined : isFailed(outcome);
    // A timeout shorter than the slow limit would otherwise make a hung dependency look quick.
    if (latencyMs > this.slowAboveMs || outcome === 'timeout') return true;
    return isNeutral ? undefined : false;
  }

  /** The count or the ratio, if it is over the limit. */
  excessIn({ bad, total }: FailureTally): number | undefined {
    const { grade, count, slowRatioThreshold, minRequestAmount } = this.rule;
    if (bad === 0 || total < minRequestAmount) return undefined;
    if (grade === 'error-count') return bad > count ? bad : undefined;
    return bad / total > (grade === 'slow-ratio' ? slowRatioThreshold : count) || bad === total
      ? bad / total
      : undefined;
  }
}
