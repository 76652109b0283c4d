import type * as z from 'zod/mini';
import {
  choice,
  crossCheck,
  defaulted,
  group,
  label,
  mapped,
  number,
  optional,
  resourceFields,
  sampleCount,
  WHOSE_CALLS,
} from '../common/fields.js';
import { BEHAVIOR_CODES, behaviorOf, checkRate, DEFAULT_QUEUEING_MS, rateFields } from '../rate/fields.js';

const QUEUES = ['leaky-bucket', 'warm-up-queue'];

/** Whether a rule limits some origins by the calls of all origins through an entrance. */
export function countsWholeEntrance(rule: { strategy: string; limitApp: string; when?: unknown }): boolean {
  return rule.strategy === 'chain' && (rule.limitApp.trim() || 'default') !== 'default' && !rule.when;
}

export const flowSchema = mapped(
  group({
    ...resourceFields,
    ...rateFields,
    maxQueueingTimeMs: optional(
      number({ min: 0 }),
      `The longest wait for a turn, in ms. Default ${DEFAULT_QUEUEING_MS}, and 0 for a token bucket.`,
    ),
    statIntervalMs: defaulted(number({ above: 0, whole: true }), 1000, 'The interval that count is for, in ms.'),
    controlBehavior: defaulted(choice(BEHAVIOR_CODES), 'sliding-window', 'The algorithm.'),
    sampleCount,
    limitApp: defaulted(label, 'default', WHOSE_CALLS),
    strategy: defaulted(choice({ direct: 0, relate: 1, chain: 2 }), 'direct', 'Which calls are counted.'),
    refResource: optional(label, 'The resource that relate counts, or the entrance of a chain.'),
  }).check(
    crossCheck((rule, complain) => {
      checkRate(rule, complain);
      if (rule.strategy !== 'direct' && !rule.refResource?.trim()) {
        const wanted = rule.strategy === 'relate' ? 'a resource' : 'an entrance';
        complain('refResource', `must name ${wanted} for the strategy '${rule.strategy}'`);
      }
      if (rule.clusterMode && (rule.strategy === 'relate' || countsWholeEntrance(rule))) {
        complain('clusterMode', "a shared rule counts only its own calls. Drop 'relate', or a chain's limitApp");
      }
      if (rule.maxWaitMs && (rule.strategy === 'relate' || countsWholeEntrance(rule))) {
        complain('maxWaitMs', "a window that waits counts only its own calls. Drop 'relate', or a chain's limitApp");
      }
      if (rule.grade === 'concurrency') return;
      if (QUEUES.includes(rule.controlBehavior) && rule.maxQueueingTimeMs === 0) {
        const fix = "To space calls with no waiting, use a 'token-bucket' of capacity 1";
        complain('maxQueueingTimeMs', `must be above 0 for a queue. ${fix}`);
      }
      if (rule.strategy === 'relate' && behaviorOf(rule) === 'token-bucket') {
        complain('strategy', "a token bucket cannot count another resource's calls. Use a window");
      }
    }),
  ),
  (rule) => {
    // In place: V8 gives each spread copy a hidden class of its own, at 400 bytes a rule.
    rule.controlBehavior = behaviorOf(rule);
    rule.limitApp = rule.limitApp.trim() || 'default';
    if (QUEUES.includes(rule.controlBehavior)) rule.maxQueueingTimeMs ??= DEFAULT_QUEUEING_MS;
    return rule;
  },
);

/** Limits the rate of a resource's calls, or how many run at once. */
export type FlowRule = z.input<typeof flowSchema>;
/** A `flow` rule as it was loaded: with names for codes, and with defaults filled in. */
export type ValidFlowRule = z.output<typeof flowSchema>;
