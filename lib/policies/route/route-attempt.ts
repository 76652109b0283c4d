import type { Attempt } from '../../kernel/attempt.js';
import type { Call } from '../../kernel/call.js';
import type { Outcome } from '../../kernel/errors/outcome.js';
import type { Listener } from '../../kernel/policy.js';
import type { Target } from './router.js';

/** Ties an attempt on a route to its attempts on the targets, so that the rules of both see the same body. */
export class RouteAttempt implements Listener {
  /** The call to the target that is being tried. */
  targetCall: Call | undefined = undefined;
  private runningBodies = 0;

  constructor(
    readonly attempt: Attempt,
    /** The targets that have yet to be tried. */
    readonly targets: Target[],
  ) {
    const onInterrupt = (error: unknown): void => {
      // As a mere cancellation, the route's timeout would never eject a target that hangs.
      const running = this.targetCall?.attempt;
      if (running?.sequence) running.interrupt(attempt.outcome, error);
      this.targetCall?.cancel(error);
      this.endIfIdle();
    };
    attempt.onInterrupt = onInterrupt;
  }

  /** The body is about to start on a target. */
  follow(target: Attempt): Attempt {
    const { attempt } = this;
    const settle = (change: number): void => attempt.settle(Math.max(0, attempt.count + change));
    this.runningBodies++;
    if (attempt.count < target.count) attempt.settle(target.count);
    target.addCharge({ nextCharge: undefined, settle, cancel() {} });
    target.listen(this);
    return target;
  }

  onResponse(target: Attempt): void {
    this.attempt.hasEmitted ||= target.hasEmitted;
    if (target.hasEmitted) this.attempt.respond();
  }

  onOutcome(target: Attempt): void {
    if (target.outcome !== 'success') return;
    if (target.countedOutcome === 'failure') this.attempt.fail();
    this.conclude('success', target.error);
  }

  onRelease(): void {
    this.runningBodies--;
    this.endIfIdle();
  }

  /** The route keeps its slots until every body has ended. */
  conclude(outcome: Outcome, error: unknown): void {
    this.attempt.onInterrupt = undefined;
    this.attempt.interrupt(outcome, error);
    this.endIfIdle();
  }

  private endIfIdle(): void {
    if (this.runningBodies === 0 && this.attempt.isInterrupted) this.attempt.end();
  }
}
