import { limitedTo } from '../common/call-filter.js';
import type { RuleKind } from '../kind.js';
import { Breaker } from './breaker.js';
import { type DegradeRule, degradeSchema, type ValidDegradeRule } from './schema.js';

export const degradeKind: RuleKind<'degrade', DegradeRule, ValidDegradeRule> = {
  name: 'degrade',
  order: 50,
  schema: degradeSchema,
  hints: {
    retryTimeoutMs: 'Use timeWindow, which is in seconds.',
    errorRatioThreshold: "Use grade 'error-ratio', with the ratio in count.",
    intervalMs: 'Use statIntervalMs.',
  },
  identity: (rule) => [rule.grade, rule.statIntervalMs, limitedTo(rule)],
  lineage: (rule) => [limitedTo(rule)],
  needs: (rule) => ({ origin: limitedTo(rule) !== undefined }),
  createPolicy: (rule, resource, previous) =>
    previous instanceof Breaker ? previous.revise(rule) : new Breaker(rule, resource),
  advise: ({ grade, count, timeWindow }) => {
    if (grade === 'slow-ratio' && count > 0 && count < 1) {
      return `counts every call over ${count} ms as slow. If ${count} is a share of errors, add grade: 'error-ratio'.`;
    }
    return timeWindow >= 1000 ? `stays open for ${timeWindow} seconds: timeWindow is not in milliseconds.` : undefined;
  },
};
