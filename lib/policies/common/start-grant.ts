import type { Attempt } from '../../kernel/attempt.js';
import type { Check, Grant } from '../../kernel/policy.js';

/** What a call takes as it starts. A call that waits takes nothing, and is checked again at its turn. */
export class StartGrant implements Grant {
  nextGrant: Grant | undefined = undefined;
  readonly waitMs = 0;

  constructor(
    readonly check: Check,
    private readonly take: (now: number) => void,
  ) {}

  commit(attempt: Attempt, now: number): void {
    if (!attempt.isWaiting) this.take(now);
  }
}
