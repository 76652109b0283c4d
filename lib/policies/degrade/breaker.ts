import type { FailureTally, FailureWindow } from '../../algorithms/breaker/failure-window.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type Check, Denial, type Listener, Policy, UNTIL_GATE_OPENS, type Verdict } from '../../kernel/policy.js';
import type { BreakerState } from '../../kernel/runtime/events.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { describeError, quote } from '../../kernel/util/text.js';
import type { Waiter } from '../../kernel/waiting/waiter.js';
import { CallFilter, limitedTo } from '../common/call-filter.js';
import { fleetOf, sharedIdentityOf } from '../common/sharing.js';
import { StartGrant } from '../common/start-grant.js';
import { BreakerLink, type LinkedBreaker } from './breaker-link.js';
import { Judge } from './judge.js';
import type { ValidDegradeRule } from './schema.js';

/** A state in which an operator can hold a breaker. */
export type ForcedState = 'open' | 'closed';

type State =
  /** Calls up to `staleThrough` started before the breaker closed, and say nothing about now. */
  | { name: 'closed'; window: FailureWindow; staleThrough: number }
  | { name: 'open'; since: number }
  | { name: 'half-open'; since: number; probe: Attempt };

export class Breaker extends Policy<ValidDegradeRule> implements Check, Listener, LinkedBreaker {
  readonly kind = 'degrade';
  /** An operator's decision is about the resource, so a new breaker takes it from those before it. */
  forced: ForcedState | undefined = forcedStateOf(this.resource);
  private readonly filter = CallFilter.of(this.rule);
  private judge = new Judge(this.rule);
  private state: State =
    this.forced === 'open'
      ? { name: 'open', since: 0 }
      : { name: 'closed', window: this.judge.createWindow(), staleThrough: 0 };
  /** The probes that have yet to answer. One that was given up on can still close the breaker. */
  private unanswered: WeakSet<Attempt> | undefined = undefined;
  /** The count or the ratio that opened it. */
  private reading: number | undefined = undefined;

  private link: BreakerLink | undefined = undefined;

  /** An edit leaves an open breaker open. */
  revise(rule: ValidDegradeRule): this {
    const earlier = this.judge;
    this.rule = rule;
    this.judge = new Judge(rule);
    if (this.judge.isSentinels && this.forced !== 'open') this.close('its rule was changed');
    else if (this.state.name === 'closed' && !this.judge.countsLike(earlier))
      this.state.window = this.judge.createWindow();
    return this;
  }

  join(plan: Plan): void {
    this.relink();
    this.filter?.update(this);
    plan.checks.push(this);
    plan.rechecks.push(this);
    if (this.judge.slowAboveMs === undefined) plan.outcomeListeners.push(this);
    else plan.responseListeners.push(this);
  }

  check(attempt: Attempt, now: number): Verdict {
    return this.state.name === 'closed' ? undefined : this.checkWhileOpen(attempt, now);
  }

  onResponse(attempt: Attempt, now: number): void {
    this.onOutcome(attempt, now);
  }

  onOutcome(attempt: Attempt, now: number): void {
    const { state, judge } = this;
    if (state.name !== 'closed' || attempt.sequence <= state.staleThrough || this.forced !== undefined) return;
    if (this.filter !== undefined && !this.filter.accepts(attempt)) return;
    const isBad = judge.isBad(attempt);
    const tally = isBad === undefined ? undefined : state.window.add(isBad, now);
    if (tally !== undefined) this.openIfOver(tally, attempt, now);
  }

  retryAfterMs(attempt: Attempt, now: number): number {
    if (this.state.name !== 'open' || this.filter?.accepts(attempt) === false) return 0;
    return this.forced ? Infinity : Math.max(0, this.state.since + this.openMs - now);
  }

  stateAt(now: number): BreakerState {
    const { state } = this;
    if (state.name !== 'half-open') return state.name;
    // A probe that never ends must not keep the breaker half-open for ever.
    const givesUpAt = state.since + this.probeMs;
    if (now >= givesUpAt) this.moveTo({ name: 'open', since: givesUpAt }, 'its trial call has not answered');
    return this.state.name;
  }

  /** Holds the breaker in a state, or with undefined hands it back to its rule, closed. */
  force(state: ForcedState | undefined): void {
    this.link?.announceForced(state);
    if (state !== 'open' && (state ?? this.forced)) this.link?.announce(undefined, false);
    this.adoptForced(state);
  }

  adoptOpen(leftMs: number): void {
    const since = this.resource.clock.now() + Math.min(leftMs, this.openMs) - this.openMs;
    if (this.forced !== undefined || (this.state.name !== 'closed' && since <= this.state.since)) return;
    this.moveTo({ name: 'open', since }, 'it has opened on another instance', undefined, false);
  }

  adoptClosed(): void {
    if (this.forced === undefined && this.state.name !== 'closed')
      this.close('it has closed on another instance', false);
  }

  adoptForced(state: ForcedState | undefined): void {
    if (state === this.forced) return;
    this.forced = state;
    this.unanswered = undefined;
    if (state === 'open') this.moveTo({ name: 'open', since: 0 }, 'it was forced', undefined, false);
    else this.close(state ? 'it was forced' : 'it was released', false);
  }

  override reset(key: string | undefined): void {
    if (key === undefined && this.forced === undefined) this.close('it was reset');
  }

  override sweep(now: number): boolean {
    return this.state.name === 'closed' && this.state.window.isIdle(now) && this.forced === undefined;
  }

  override dispose(): void {
    const { runtime, policies } = this.resource;
    const isTakenOver = this.forced !== undefined && breakersOf(policies).length > 0;
    this.link?.dispose();
    if (!runtime.isClosed && !isTakenOver) this.close('its rule was removed', false);
  }

  private get openMs(): number {
    return this.rule.timeWindow * 1000;
  }

  /** How long a probe is waited for. */
  private get probeMs(): number {
    return Math.max(this.openMs, (this.judge.slowAboveMs ?? 0) + 1);
  }

  private checkWhileOpen(attempt: Attempt, now: number): Verdict {
    if (this.filter?.accepts(attempt) === false) return undefined;
    const wantsProbe = this.stateAt(now) === 'open' && this.retryAfterMs(attempt, now) === 0;
    const { link } = this;
    const denial = new Denial(this, this.reading);
    if (!wantsProbe) return denial;
    if (link === undefined || link.mayProbe) return new StartGrant(this, (at) => this.sendProbe(attempt, at));
    if (attempt.isWaiting || !link.mayClaim(now)) return denial;
    // A call that cannot wait is refused, and leaves the probe to the next.
    const canWait = attempt.call.mayWait && !this.resource.runtime.isDryRun(this.rule);
    if (!canWait) return new Denial(this, this.reading, undefined, () => void link.claim(this.probeMs));
    const opens = (waiter: Waiter): boolean => {
      void link.claim(this.probeMs).then(() => waiter.isLinked && waiter.proceed(this.resource.clock.now()));
      return false;
    };
    return { nextGrant: undefined, waitMs: UNTIL_GATE_OPENS, check: this, commit: () => attempt.addGate({ opens }) };
  }

  private relink(): void {
    const { rule, resource } = this;
    const fleet = fleetOf('degrade', rule, resource);
    const identity = fleet && sharedIdentityOf('degrade', rule, [rule.grade, rule.statIntervalMs, limitedTo(rule)]);
    if (identity === this.link?.identity) return;
    this.link?.dispose();
    this.link = fleet && new BreakerLink(fleet, resource, identity!, this);
  }

  private sendProbe(probe: Attempt, now: number): void {
    if (this.link) this.link.hasClaim = false;
    (this.unanswered ??= new WeakSet()).add(probe);
    probe.listen({ onResponse: (_probe, at) => this.judgeProbe(probe, at) });
    this.moveTo({ name: 'half-open', since: now, probe }, 'one call goes through as a trial');
  }

  private judgeProbe(probe: Attempt, now: number): void {
    if (!this.unanswered?.delete(probe)) return;
    this.stateAt(now);
    const isBad = this.judge.isBad(probe);
    // However late, or a dependency whose healthy calls outlast timeWindow would be shut out for ever.
    if (isBad === false) return this.close('its trial call succeeded');
    if (this.state.name !== 'half-open' || this.state.probe !== probe) return;
    if (isBad === undefined) return this.moveTo({ name: 'open', since: -Infinity }, 'its trial call was cancelled');
    // This is newer than anything that an earlier probe can say.
    this.unanswered = undefined;
    this.moveTo({ name: 'open', since: now }, `its trial call ${this.badWord('was')}`, probe.error);
  }

  private openIfOver(tally: FailureTally, { error }: Attempt, now: number): void {
    this.reading = this.judge.excessIn(tally);
    if (this.reading === undefined) return;
    this.moveTo({ name: 'open', since: now }, `${tally.bad} of ${tally.total} calls ${this.badWord('were')}`, error);
  }

  private badWord(verb: string): string {
    return this.judge.slowAboveMs === undefined ? 'failed' : `${verb} slow`;
  }

  private close(reason: string, isOwn = true): void {
    this.reading = this.unanswered = undefined;
    const staleThrough = this.resource.runtime.sequence;
    this.moveTo({ name: 'closed', window: this.judge.createWindow(), staleThrough }, reason, undefined, isOwn);
  }

  /** @param isOwn Whether the other instances have yet to hear of it. */
  private moveTo(state: State, reason: string, error?: unknown, isOwn = true): void {
    const [from, to] = [this.state.name, state.name];
    this.state = state;
    if (from === to) return;
    const { rule, resource } = this;
    const { runtime, name } = resource;
    const leftMs = state.name === 'open' ? Math.max(0, state.since + this.openMs - resource.clock.now()) : undefined;
    if (isOwn && to !== 'half-open') this.link?.announce(leftMs, from === 'half-open');
    if (this.link && !isOwn) this.link.hasClaim = false;
    const dryRun = runtime.isDryRun(rule);
    const cause = error === undefined ? '' : ` The last error was ${describeError(error)}.`;
    const line = `The breaker of ${quote(name)} is ${to}${dryRun ? ' in a dry run' : ''}: ${reason}.${cause}`;
    runtime.logger[to === 'open' ? 'warn' : 'log'](line);
    runtime.events.emit({ type: 'breaker', resource: name, from, to, rule, dryRun, error });
  }
}

export function breakersOf(policies: readonly Policy[]): Breaker[] {
  return policies.filter((policy) => policy instanceof Breaker);
}

function forcedStateOf({ policies }: Resource): ForcedState | undefined {
  return breakersOf(policies).find(({ forced }) => forced)?.forced;
}

export function breakerStateOf(policies: readonly Policy[], now: number): BreakerState {
  const states = breakersOf(policies).flatMap((breaker) => (breaker.rule.dryRun ? [] : breaker.stateAt(now)));
  return (['open', 'half-open'] as const).find((state) => states.includes(state)) ?? 'closed';
}
