import { Attempt } from '../../kernel/attempt.js';
import type { Call } from '../../kernel/call.js';
import type { Permit } from '../../kernel/permit.js';
import type { Listener } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import type { Scope } from '../../kernel/stats/scope.js';
import { ALL_ROUTES } from '../../rules/registry.js';

/** A request that counts on its route, and until its response begins on `*` too. */
export class RequestAttempt extends Attempt implements Listener {
  private sharedScopes: Scope[] | undefined = undefined;
  private sharedPermits: Permit[] | undefined = undefined;
  private isConcludedOnShared = false;

  /** @param shared `*`, unless that is the attempt's own resource, or the route does not enter it. */
  constructor(
    call: Call,
    private shared: Resource | undefined,
  ) {
    super(call);
  }

  override addPermit(permit: Permit, owner: Resource): void {
    if (owner === this.shared) (this.sharedPermits ??= []).push(permit);
    else super.addPermit(permit, owner);
  }

  override start(now: number): void {
    super.start(now);
    if (this.shared === undefined) return;
    this.sharedScopes = this.shared.started(this, now);
    this.listen(this);
  }

  /** The response has begun, and the rest of it counts only on the route. */
  beginResponse(): void {
    if (this.isInterrupted) return;
    if (this.resource.name === ALL_ROUTES) return this.end();
    this.respond();
    this.onRelease(this, this.startedAt + this.latencyMs);
  }

  onResponse(_attempt: Attempt, now: number): void {
    this.shared?.responded(this, now);
  }

  onOutcome(_attempt: Attempt, now: number): void {
    if (this.shared === undefined) return;
    this.isConcludedOnShared = true;
    if (this.isInterrupted) this.shared.stats.overdue++;
    this.shared.concluded(this, now);
  }

  onRelease(_attempt: Attempt, now: number): void {
    const { shared } = this;
    if (shared === undefined) return;
    this.shared = undefined;
    shared.released(this.sharedScopes);
    if (this.isInterrupted) shared.stats.overdue--;
    if (!this.isConcludedOnShared) shared.concluded(this, now);
    this.sharedPermits?.splice(0).forEach((permit) => permit.release(now));
    for (const listener of shared.listeners) listener.onRelease?.(this, now);
  }

  protected override releasePermits(now: number): void {
    super.releasePermits(now);
    // An attempt that never starts is told of no release.
    if (this.isWaiting) this.sharedPermits?.splice(0).forEach((permit) => permit.release(now));
  }
}
