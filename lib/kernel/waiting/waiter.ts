import type { Attempt } from '../attempt.js';
import type { Step } from '../call.js';
import type { Outcome } from '../errors/outcome.js';
import { refuse } from '../errors/refusal.js';
import { collectGrants, commitGrants } from '../grants.js';
import { type Check, Denial, type Grant } from '../policy.js';
import type { ResourceStats } from '../stats/resource-stats.js';
import { Wait } from './wait.js';

/** An attempt between its arrival and its turn. It sleeps as its rates say, and then passes each of its gates. */
export class Waiter extends Wait {
  /** A promise, so that the body runs in the caller's async context. */
  readonly turn: Promise<Step>;
  private readonly stats: ResourceStats;
  private resolve!: (step: Step) => void;

  constructor(
    attempt: Attempt,
    slowest: Grant,
    private readonly arrivedAt: number,
  ) {
    super(attempt);
    this.turn = new Promise((resolve) => (this.resolve = resolve));
    attempt.caller = attempt.resource.runtime.events.caller();
    this.stats = attempt.call.resourceOf(slowest.check).stats;
    this.stats.queued++;
    if (slowest.waitMs > 0) this.proceedAfter(slowest.waitMs);
    else this.proceed(arrivedAt);
  }

  proceedAfter(delayMs: number): void {
    this.sleep(delayMs, (now) => this.proceed(now));
  }

  proceed(now: number): void {
    const { attempt } = this;
    for (let gate = attempt.gates?.pop(); gate !== undefined; gate = attempt.gates!.pop()) {
      if (!gate.opens(this, now)) return;
    }
    try {
      attempt.context.signal?.throwIfAborted();
      if (!this.mayStart(now)) return;
    } catch (error) {
      // Reading a key runs the user's code, and whoever gave this call its turn has others to serve.
      return this.aborted(error);
    }
    attempt.waitedMs = now - this.arrivedAt;
    for (let charge = attempt.charges; charge !== undefined; charge = charge.nextCharge) charge.start?.(now);
    attempt.start(now);
    this.resolve(attempt);
  }

  /** @param checks The checks that were asked together with the one that denied. */
  refuse(denial: Denial, now: number, checks: readonly Check[] = []): void {
    if (this.isLinked) this.giveUp('refused', refuse(this.attempt, denial, checks, now));
  }

  aborted(reason: unknown): void {
    this.giveUp('cancelled', reason);
  }

  close(): void {
    this.refuse(new Denial(this.attempt.waitsFor!), this.attempt.resource.clock.now());
  }

  protected override stop(): boolean {
    if (this.isLinked) this.stats.queued--;
    return super.stop();
  }

  /** Asks the policies that are in force now, which may have changed during the wait. */
  private mayStart(now: number): boolean {
    const { attempt } = this;
    const before = attempt.plan;
    const { startLimits, rechecks } = (attempt.plan = attempt.call.currentPlan());
    for (const limit of startLimits) {
      if (attempt.plan !== before && !before.startLimits.includes(limit)) limit.adopt(attempt, now);
    }
    for (const limit of startLimits) if (!limit.letsStart(this, now)) return false;
    const held = { grants: undefined };
    const denial = collectGrants(attempt, rechecks, now, held);
    if (denial !== undefined) this.refuse(denial, now);
    if (!this.stop()) return false;
    attempt.waitsFor = undefined;
    commitGrants(attempt, held.grants, now);
    return true;
  }

  private giveUp(outcome: Outcome, error: unknown): void {
    if (!this.stop()) return;
    this.attempt.reject(outcome, error);
    this.resolve(undefined);
  }
}
