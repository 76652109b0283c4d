import { Shedder } from '../../algorithms/overload/shedder.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type BaseRule, type Check, Denial, type Listener, type Policy, type Verdict } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { TICK_MS } from '../../kernel/stats/process-metrics.js';

/** Shedding ends within a second of a flood. Any sooner, and the retries would be the flood. */
const RETRY_AFTER_MS = 1000;
/** Node's timers are rounded up. */
const LONGEST_IDLE_MS = TICK_MS + 2;

/** The `adaptive` part of a system rule. */
export class AdaptiveCheck implements Check, Listener {
  readonly kind = 'system';
  readonly shedder: Shedder;
  private stop: (() => void) | undefined = undefined;
  private isWatching = false;

  constructor(
    private readonly policy: Policy,
    readonly resource: Resource,
  ) {
    const { clock, processMetrics, isClosed } = resource.runtime;
    this.shedder = new Shedder(LONGEST_IDLE_MS, clock.now());
    if (isClosed) return;
    // Its timer is what wakes an idle loop.
    processMetrics.acquire();
    const unwatch = clock.watchLoop?.((idleMs, hasAccepted) => this.shedder.turned(idleMs, hasAccepted, clock.now()));
    this.isWatching = unwatch !== undefined;
    this.stop = () => {
      unwatch?.();
      processMetrics.release();
    };
  }

  get rule(): BaseRule {
    return this.policy.rule;
  }

  join(plan: Plan): void {
    plan.arrivalListeners.push(this);
    plan.checks.push(this);
    plan.responseListeners.push(this);
  }

  onArrival(_attempt: Attempt, now: number): void {
    if (this.isWatching) this.shedder.arrived(now);
  }

  check({ context: { priority } }: Attempt, now: number): Verdict {
    const { shedder } = this;
    if (!shedder.isShedding) return undefined;
    if (!shedder.admits(priority, now)) {
      return new Denial(this, Math.round(shedder.delayMs(now)), undefined, () => shedder.refuse());
    }
    return { nextGrant: undefined, waitMs: 0, check: this, commit: () => shedder.take(priority) };
  }

  onResponse({ latencyMs }: Attempt, now: number): void {
    this.shedder.finished(latencyMs, now);
  }

  retryAfterMs(): number {
    return this.shedder.isShedding ? RETRY_AFTER_MS : 0;
  }

  dispose(): void {
    this.stop?.();
    this.stop = undefined;
    this.isWatching = false;
    this.shedder.reset();
  }
}
