import type { Engine } from '../core/engine.js';
import type { BlockKind } from '../kernel/errors/exceptions.js';
import type { Policy } from '../kernel/policy.js';
import type { BreakerState } from '../kernel/runtime/events.js';
import type { Resource } from '../kernel/runtime/resource.js';
import type { Totals } from '../kernel/stats/totals.js';
import { concurrencyLimitOf } from '../policies/bulkhead/bulkhead.js';
import { breakersOf, breakerStateOf } from '../policies/degrade/breaker.js';
import { overloadOf } from '../policies/system/overload.js';
import { KINDS } from '../rules/kinds.js';
import { observeLatency } from './latency.js';
import type { Metric, Observe } from './metric.js';

export interface Reading {
  readonly resource: Resource;
  readonly totals: Totals;
}

const KIND_LABELS = Array.from(KINDS.keys(), (kind) => ({ kind: kind as BlockKind }));
const [SUCCEEDED, FAILED, CANCELLED, BLOCKED] = ['succeeded', 'failed', 'cancelled', 'blocked'].map((outcome) => ({
  outcome,
}));
const BREAKER_LEVELS: Record<BreakerState, number> = { closed: 0, 'half-open': 1, open: 2 };

/** A rule's series starts at zero, or a query for its rate would miss the first refusals. */
function observeRefusals({ resource, totals }: Reading, dryRun: boolean, observe: Observe): void {
  const counts = dryRun ? totals.wouldBlock : totals.blocked;
  for (const labels of KIND_LABELS) {
    const mayRefuse = (policy: Policy): boolean =>
      policy.kind === labels.kind && 'check' in policy && resource.runtime.isDryRun(policy.rule) === dryRun;
    const count = counts[labels.kind];
    if (count !== undefined || resource.policies.some(mayRefuse)) observe(count ?? 0, labels);
  }
}

export const REFUSAL_METRICS: readonly Metric<Reading>[] = [
  {
    name: 'sentinel.refusals',
    type: 'counter',
    help: 'Calls that a rule refused, by the kind of rule.',
    read: (reading, observe) => observeRefusals(reading, false, observe),
  },
  {
    name: 'sentinel.dry_run.refusals',
    type: 'counter',
    help: 'Calls that a rule on a dry run would have refused, by the kind of rule.',
    read: (reading, observe) => observeRefusals(reading, true, observe),
  },
];

/** Of each resource that has been called. */
export const CALL_METRICS: readonly Metric<Reading>[] = [
  {
    name: 'sentinel.calls',
    type: 'counter',
    help: 'Calls that have ended, by outcome. Each attempt counts.',
    read({ totals }, observe) {
      observe(totals.succeeded, SUCCEEDED);
      observe(totals.failed, FAILED);
      observe(totals.cancelled, CANCELLED);
      observe(Object.values(totals.blocked).reduce((sum, count) => sum + count, 0), BLOCKED);
    },
  },
  ...REFUSAL_METRICS,
  {
    name: 'sentinel.retries',
    type: 'counter',
    help: 'Repeats that a retry rule granted.',
    read({ resource, totals }, observe) {
      if (totals.retries > 0 || resource.plan.retrier !== undefined) observe(totals.retries);
    },
  },
  {
    name: 'sentinel.retries.denied',
    type: 'counter',
    help: 'Repeats that the retry budget denied.',
    read({ resource, totals }, observe) {
      if (totals.retriesDenied > 0 || resource.plan.retrier !== undefined) observe(totals.retriesDenied);
    },
  },
  {
    name: 'sentinel.events.dropped',
    type: 'counter',
    help: 'Events that were given up without being handled.',
    read({ resource, totals }, observe) {
      if (totals.dropped > 0 || resource.name.startsWith('EVENT ')) observe(totals.dropped);
    },
  },
  {
    name: 'sentinel.fallbacks',
    type: 'counter',
    help: 'Calls that were handed to a fallback.',
    read: ({ totals }, observe) => observe(totals.fallbacks),
  },
  {
    name: 'sentinel.call.duration',
    type: 'histogram',
    unit: 's',
    help: 'How long admitted calls took to answer, without the time that they waited.',
    read: ({ totals }, observe) => observeLatency(totals, observe),
  },
  {
    name: 'sentinel.active_calls',
    type: 'gauge',
    help: 'Calls that are running.',
    read: ({ resource }, observe) => observe(resource.active),
  },
  {
    name: 'sentinel.queued_calls',
    type: 'gauge',
    help: 'Calls that are waiting for their turn.',
    read: ({ resource }, observe) => observe(resource.stats.queued),
  },
  {
    name: 'sentinel.overdue_calls',
    type: 'gauge',
    help: 'Calls that are still running after their timeout, or after their caller left.',
    read: ({ resource }, observe) => observe(resource.stats.overdue),
  },
];

/** Of each resource that has such a rule, called or not. */
export const RULE_METRICS: readonly Metric<Resource>[] = [
  {
    name: 'sentinel.bulkhead.limit',
    type: 'gauge',
    help: 'The calls that a bulkhead lets run at once.',
    read(resource, observe) {
      const limit = concurrencyLimitOf(resource);
      if (limit !== undefined) observe(limit);
    },
  },
  {
    name: 'sentinel.breaker.state',
    type: 'gauge',
    help: 'The worst state among the breakers: 0 closed, 1 half-open, 2 open.',
    read({ policies, clock }, observe) {
      if (breakersOf(policies).length > 0) observe(BREAKER_LEVELS[breakerStateOf(policies, clock.now())]);
    },
  },
];

export const PROCESS_METRICS: readonly Metric<Engine>[] = [
  {
    name: 'sentinel.event_loop.delay',
    type: 'gauge',
    unit: 's',
    help: 'How late the event loop is running.',
    read(engine, observe) {
      const { eventLoopDelayMs } = overloadOf(engine);
      if (eventLoopDelayMs !== undefined) observe(eventLoopDelayMs / 1000);
    },
  },
  {
    name: 'sentinel.shedding',
    type: 'gauge',
    help: '1 while an adaptive system rule is shedding load.',
    read: (engine, observe) => observe(Number(overloadOf(engine).isShedding)),
  },
  {
    name: 'sentinel.store.up',
    type: 'gauge',
    help: '1 while the cluster store answers.',
    read: ({ fleet }, observe) => fleet && observe(Number(fleet.status.store === 'up')),
  },
  {
    name: 'sentinel.store.instances',
    type: 'gauge',
    help: 'The live instances when the cluster store last answered.',
    read: ({ fleet }, observe) => fleet && observe(fleet.status.instances),
  },
];

export const METRICS: readonly Metric[] = [...CALL_METRICS, ...RULE_METRICS, ...PROCESS_METRICS];
