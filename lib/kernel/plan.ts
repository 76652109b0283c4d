import type { Check, ListenerOf, Policy, Retrier, StartLimit, Timeout } from './policy.js';

/** A resource's policies, sorted by when they act. Made when rules load, so that a call pays only for what it meets. */
export class Plan {
  arrivalListeners: ListenerOf<'onArrival'>[] = [];
  /** Asked in order when a call arrives. */
  checks: Check[] = [];
  /** These two are asked when the turn of a call that waited comes. */
  startLimits: StartLimit[] = [];
  rechecks: Check[] = [];
  startListeners: ListenerOf<'onStart'>[] = [];
  responseListeners: ListenerOf<'onResponse'>[] = [];
  outcomeListeners: ListenerOf<'onOutcome'>[] = [];
  retrier: Retrier | undefined = undefined;
  timeout: Timeout | undefined = undefined;
  /** A policy that cannot do all of its work on a call that never waits. */
  needsAsync: Policy | undefined = undefined;

  constructor(policies: readonly Policy[]) {
    for (const policy of policies) if (!policy.rule.clusterMode) policy.join(this);
    // Local rules go first, so that the store hears of no call that they refuse.
    for (const policy of policies) if (policy.rule.clusterMode) policy.join(this);
    this.arrivalListeners = trimmed(this.arrivalListeners);
    this.checks = trimmed(this.checks);
    this.startLimits = trimmed(this.startLimits);
    this.rechecks = trimmed(this.rechecks);
    this.startListeners = trimmed(this.startListeners);
    this.responseListeners = trimmed(this.responseListeners);
    this.outcomeListeners = trimmed(this.outcomeListeners);
  }
}

// Cut from a list of objects, so that V8 sees one kind of array in each of the plan's loops.
const NONE = [{}].slice(1);

/** A list that was pushed to has room for sixteen more, and there is a plan for each resource. */
function trimmed<Item>(list: Item[]): Item[] {
  return list.length === 0 ? (NONE as Item[]) : list.slice();
}
