import { MAX_KEYS } from '../../algorithms/key-table.js';
import type { Behavior } from '../../algorithms/rate/create-limiter.js';
import {
  choice,
  type Complain,
  defaulted,
  described,
  flag,
  group,
  number,
  optional,
  WITHOUT_EFFECT,
} from '../common/fields.js';
import { conditionSchema } from '../keys/condition.js';

const unusedNumber = optional(number({}), WITHOUT_EFFECT);

/** The fields that `flow` and `paramFlow` share. */
export const rateFields = {
  count: described(number({ min: 0 }), 'The limit: calls an interval, or calls at once.'),
  grade: defaulted(choice({ concurrency: 0, qps: 1 }), 'qps', 'Whether count is a rate or calls at once.'),
  burstCount: defaulted(number({ min: 0, whole: true }), 0, 'Tokens that a bucket holds beyond count.'),
  capacity: optional(
    number({ min: 1 }),
    'The size of a token bucket (by default count + burstCount), or the most calls waiting in a leaky one.',
  ),
  maxWaitMs: optional(number({ min: 0 }), 'How long a call may wait for room in a window, in ms. Default 0.'),
  maxKeys: defaulted(number({ min: 1, max: 10_000_000, whole: true }), MAX_KEYS, 'The most keys or origins counted.'),
  when: optional(conditionSchema, 'Limits the rule to some calls.'),
  afterGuards: optional(flag, "On a route, check the rule after the app's guards, not before. Default false."),
  warmUpPeriodSec: defaulted(number({ min: 0, whole: true }), 10, 'How long a warm-up takes, in seconds.'),
  clusterMode: defaulted(flag, false, 'Whether the limit holds across all instances.'),
  clusterConfig: optional(
    group({
      thresholdType: optional(
        choice({ 'per-instance': 0, total: 1 }),
        "Whether count is for each live instance, or for all together. Default 'total'.",
      ),
      // Settings of Sentinel's token server, which its tools write into every rule.
      flowId: unusedNumber,
      fallbackToLocalWhenFail: optional(flag, WITHOUT_EFFECT),
      strategy: unusedNumber,
      sampleCount: unusedNumber,
      windowIntervalMs: unusedNumber,
      resourceTimeout: unusedNumber,
      resourceTimeoutStrategy: unusedNumber,
      acquireRefuseStrategy: unusedNumber,
      clientOfflineTime: unusedNumber,
    }),
    'How a rule with clusterMode is shared.',
  ),
};

/** The algorithms that both kinds have, with Sentinel's codes. */
export const BEHAVIOR_CODES = {
  'sliding-window': 0,
  'warm-up': 1,
  'leaky-bucket': 2,
  'warm-up-queue': 3,
  'fixed-window': undefined,
  'token-bucket': undefined,
};

export interface RateRule {
  count: number;
  grade: 'qps' | 'concurrency';
  controlBehavior: Behavior;
  burstCount: number;
  capacity?: number;
  maxWaitMs?: number;
  maxQueueingTimeMs?: number;
  clusterMode: boolean;
  regex: boolean;
  warmUpPeriodSec: number;
}

/** What Sentinel's tools write into every rule, whatever its algorithm. */
export const DEFAULT_QUEUEING_MS = 500;

const WITH_CAPACITY: readonly Behavior[] = ['token-bucket', 'leaky-bucket', 'warm-up-queue'];
const SHAREABLE: readonly Behavior[] = ['sliding-window', 'fixed-window', 'token-bucket', 'leaky-bucket'];

/** A window has no burst, so Sentinel's code 0 with a `burstCount` means a token bucket. */
export function behaviorOf<B extends Behavior>(rule: RateRule & { controlBehavior: B }): B | 'token-bucket' {
  return rule.controlBehavior === 'sliding-window' && rule.burstCount > 0 ? 'token-bucket' : rule.controlBehavior;
}

export function checkRate(rule: RateRule, complain: Complain): void {
  const behavior = behaviorOf(rule);
  const isRate = rule.grade === 'qps';
  if (rule.capacity !== undefined && !(isRate && WITH_CAPACITY.includes(behavior))) {
    complain('capacity', "only a bucket has one. Set controlBehavior to 'token-bucket' or 'leaky-bucket'");
  }
  if (rule.maxWaitMs !== undefined && !(isRate && behavior.endsWith('-window'))) {
    complain('maxWaitMs', 'only a window has it. For a bucket, use maxQueueingTimeMs');
  }
  if (isRate && behavior.startsWith('warm-up') && rule.warmUpPeriodSec === 0) {
    complain('warmUpPeriodSec', 'must be above 0 for a warm-up');
  }
  if (rule.regex && isRate && (behavior === 'leaky-bucket' || behavior.startsWith('warm-up'))) {
    complain('controlBehavior', 'a rule with regex cannot pace or warm up, as in Sentinel. Name the resource');
  }
  if (rule.clusterMode && isRate && !SHAREABLE.includes(behavior)) {
    complain('clusterMode', `a rate can be shared only with the controlBehavior ${SHAREABLE.join(', ')}`);
  }
}

export function adviseOnRate(rule: RateRule): string | undefined {
  const { count, grade, controlBehavior } = rule;
  const isBucket = grade === 'qps' && controlBehavior.endsWith('-bucket');
  if (rule.burstCount > 0 && !(isBucket && controlBehavior !== 'leaky-bucket')) {
    return 'has a burstCount, which only a token bucket uses.';
  }
  const wantsToWait = rule.maxQueueingTimeMs && rule.maxQueueingTimeMs !== DEFAULT_QUEUEING_MS && !rule.maxWaitMs;
  if (wantsToWait && grade === 'qps' && controlBehavior.endsWith('-window')) {
    return 'has a maxQueueingTimeMs, which a window ignores, as in Sentinel. To let calls wait, set maxWaitMs.';
  }
  if (count > 0 && count < 1 && !isBucket && controlBehavior !== 'warm-up-queue') {
    return `has count ${count}, which admits no whole call. Lengthen its interval, or use 'token-bucket'.`;
  }
  return undefined;
}
