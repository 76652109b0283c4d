import type { Quota } from '../../algorithms/rate/quota.js';
import { admit } from '../../kernel/admission.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { CallContext } from '../../kernel/context.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import type { Waiter } from '../../kernel/waiting/waiter.js';
import { lengthenWait } from './longest-wait.js';
import { tightestQuota } from './rate-limit-headers.js';
import { type Stage, StagedCall, type StagedResource } from './stages.js';

export function hasRules(gate: StagedResource, stage: Stage): boolean {
  const { checks, startListeners } = gate.planOf(stage);
  return checks.length + startListeners.length > 0;
}

/** One stage's admission of a request to its resources. If one refuses, those before it get their tokens back. */
export class Passage {
  readonly attempts: Attempt[] = [];
  /** Why the request was not admitted. */
  error: unknown = undefined;
  private waiter: Waiter | undefined = undefined;

  constructor(
    private readonly gates: readonly StagedResource[],
    private readonly stage: Stage,
    private readonly context: CallContext,
    public quota: Quota | undefined,
  ) {}

  /** A promise only if a rule makes the request wait. */
  enter(from = 0): boolean | Promise<boolean> {
    const { gates, stage } = this;
    for (let index = from; index < gates.length; index++) {
      if (stage === 'early' && !hasRules(gates[index], stage)) continue;
      const attempt = new StagedCall(gates[index], stage, this.context).createAttempt();
      const admission = admit(attempt);
      if (attempt.outcome !== 'cancelled') this.quota = tightestQuota(attempt, this.quota);
      if (admission === false) return this.undo(attempt.error);
      if (admission !== true) return this.waitFor(admission, index);
      this.attempts.push(attempt);
    }
    return true;
  }

  /** Gives up the request's place in line, if it has one. */
  stopWaiting(reason: unknown): void {
    this.waiter?.aborted(reason);
  }

  /** Ahead of the guards, the later stage cannot be asked: nobody knows yet who is calling. */
  lengthenWait(refusal: BlockException, gates: readonly StagedResource[]): void {
    lengthenWait(refusal, gates, 'early', this.context);
    if (this.stage === 'late') lengthenWait(refusal, gates, 'late', this.context);
  }

  undo(error: unknown): false {
    this.error = error;
    for (const attempt of this.attempts.splice(0)) {
      if (this.stage === 'early') attempt.settle(0);
      else if (attempt.isInterrupted) attempt.end();
      else attempt.revoke();
    }
    return false;
  }

  private async waitFor(waiter: Waiter, index: number): Promise<boolean> {
    this.waiter = waiter;
    const hasStarted = await waiter.turn;
    this.quota = tightestQuota(waiter.attempt, this.quota);
    if (!hasStarted) return this.undo(waiter.attempt.error);
    this.attempts.push(waiter.attempt);
    return this.enter(index + 1);
  }
}
