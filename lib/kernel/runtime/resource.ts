import type { Attempt } from '../attempt.js';
import { type CallContext, DEFAULT_ENTRANCE } from '../context.js';
import { DryRun } from '../dry-run.js';
import { Plan } from '../plan.js';
import type { Listener, Policy } from '../policy.js';
import { ResourceStats } from '../stats/resource-stats.js';
import { Scope } from '../stats/scope.js';
import type { Clock } from '../time/clock.js';
import { quote } from '../util/text.js';
import { CallerScopes } from './caller-scopes.js';
import type { Runtime } from './runtime.js';

const NO_PLAN = new Plan([]);
const NONE: readonly never[] = [];

/** Something that is protected: its policies, and what is counted about it. */
export class Resource {
  readonly clock: Clock;
  readonly stats = new ResourceStats();
  readonly scope = new Scope();
  policies: readonly Policy[] = NONE;
  /** These hear each start and release, whatever plan the attempt is under. */
  listeners: readonly Listener[] = NONE;
  plan = NO_PLAN;
  /** Whether the app has declared it or called it, as opposed to a rule merely naming it. */
  isKnown = false;
  isRecentlyUsed = false;
  /** Whether its policies must be brought up to date before it is used. */
  isStale = false;
  /** How many rules and declarations keep it from being evicted. */
  retainers = 0;
  /** When an attempt last started or was timed. */
  latestAt = NaN;
  /** The plan with the policies for all inbound calls in it. Made at the first inbound call. */
  private inboundPlan: Plan | undefined = undefined;
  private callers: CallerScopes | undefined = undefined;

  constructor(
    readonly runtime: Runtime,
    readonly name: string,
  ) {
    this.clock = runtime.clock;
  }

  /** The bodies that are running. */
  get active(): number {
    return this.scope.active;
  }

  planFor(context: CallContext): Plan {
    return context.inbound ? this.planForInbound() : this.plan;
  }

  /** To be called when its policies, those for all inbound calls or the mode have changed. */
  replan(): void {
    this.plan = this.planOf(this.policies);
    this.inboundPlan = undefined;
    this.stats.keepRules([...this.policies, ...this.runtime.inbound.policies].map(({ rule }) => rule));
  }

  planOf(policies: readonly Policy[]): Plan {
    const { mode } = this.runtime;
    if (mode === 'off' || policies.length === 0) return NO_PLAN;
    const enforced = policies.filter(({ rule }) => !rule.dryRun);
    const trials = policies.filter(({ rule }) => rule.dryRun).map((policy) => new DryRun([policy], this));
    return new Plan([...(mode === 'enforce' ? enforced : [new DryRun(enforced, this)]), ...trials]);
  }

  addListener(listener: Listener): void {
    this.listeners = [...this.listeners, listener];
  }

  removeListener(listener: Listener): void {
    this.listeners = this.listeners.filter((other) => other !== listener);
  }

  originScope(origin: string): Scope | undefined {
    return this.callers?.ofOrigin(origin);
  }

  entranceScope(entrance: string): Scope | undefined {
    if (this.callers !== undefined) return this.callers.ofEntrance(entrance);
    return entrance === DEFAULT_ENTRANCE ? this.scope : undefined;
  }

  /** Counts an attempt in, and returns the scopes that it entered beside the resource's own. */
  started(attempt: Attempt, now: number): Scope[] | undefined {
    const { origin, entrance, inbound } = attempt.context;
    const isPlain = this.callers === undefined && origin === '' && entrance === DEFAULT_ENTRANCE && !inbound;
    const scopes = isPlain ? undefined : (this.callers ??= new CallerScopes(this)).enter(attempt, now);
    const { listeners } = this;
    this.latestAt = now;
    this.stats.started(now);
    this.scope.enter(attempt.count, now);
    for (let index = 0; index < listeners.length; index++) listeners[index].onStart?.(attempt, now);
    return scopes;
  }

  /** Whether a success may end without a reading of the clock, which is a fifth of what a call costs. */
  skipsTiming({ context }: Attempt): boolean {
    const isNeeded = this.runtime.timesEveryCall || context.inbound || this.plan.responseListeners.length > 0;
    return !isNeeded && this.listeners.length === 0 && this.stats.skipsTiming();
  }

  // These two use the plan of now, and not that of the arrival: a breaker that has just been loaded counts this exit.
  responded(attempt: Attempt, now: number): void {
    const { responseListeners } = this.planFor(attempt.context);
    this.latestAt = now;
    this.stats.responded(attempt.latencyMs, attempt.outcome, now);
    if (attempt.context.inbound) this.runtime.inboundLatency.add(attempt.latencyMs, now);
    for (let index = 0; index < responseListeners.length; index++) responseListeners[index].onResponse(attempt, now);
  }

  concluded(attempt: Attempt, now: number): void {
    const { outcomeListeners } = this.planFor(attempt.context);
    this.stats.ended(attempt.countedOutcome, now);
    for (let index = 0; index < outcomeListeners.length; index++) outcomeListeners[index].onOutcome(attempt, now);
  }

  released(scopes: Scope[] | undefined): void {
    this.scope.active--;
    this.callers?.leave(scopes);
  }

  reset(key: string | undefined): void {
    for (const policy of this.policies) policy.reset(key);
    if (key !== undefined) return this.originScope(key)?.forget();
    this.stats.reset();
    this.scope.forget();
    this.callers?.forget();
  }

  /** Frees what has expired, and tells whether dropping the resource would change no decision. */
  sweep(now: number): boolean {
    this.stats.sweep(now);
    this.scope.sweep(now);
    this.callers?.sweep(now);
    return this.policies.reduce((isIdle, policy) => policy.sweep(now) && isIdle, this.active + this.stats.queued === 0);
  }

  warnOfLostKeys(what: string, max: number): void {
    this.runtime.warnOnce(
      `${what} ${this.name}`,
      `${quote(this.name)} has more than ${max} ${what} at once, so those that have used the least lose their counts.`,
    );
  }

  private planForInbound(): Plan {
    const { runtime } = this;
    runtime.hasInboundCalls = true;
    const all = (): Policy[] => [...this.policies, ...runtime.inbound.policies].sort((a, b) => a.order - b.order);
    return (this.inboundPlan ??= this.planOf(all()));
  }
}
