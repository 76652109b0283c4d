import type { Attempt } from '../../kernel/attempt.js';
import type { Gate, Permit } from '../../kernel/permit.js';
import type { Check, Grant } from '../../kernel/policy.js';
import type { Timer } from '../../kernel/time/clock.js';
import { Link, LinkedList } from '../../kernel/util/linked-list.js';
import type { Waiter } from '../../kernel/waiting/waiter.js';
import type { Pool } from './pool.js';

/** One key's calls. A pool without a key has a single lane. */
export class Lane extends Link {
  active = 0;
  readonly waiting = new LinkedList<Ticket>();
  /** Set for the oldest call that was waiting at the time. */
  timer: Timer | undefined = undefined;

  constructor(readonly key: string | undefined) {
    super();
  }
}

/** A call's place in line, and then its worker. */
export class Ticket extends Link implements Grant, Gate, Permit {
  nextGrant: Grant | undefined = undefined;
  nextPermit: Permit | undefined = undefined;
  lane: Lane | undefined = undefined;
  waiter: Waiter | undefined = undefined;
  queuedAt = NaN;

  constructor(
    private readonly pool: Pool,
    readonly key: string | undefined,
    readonly waitMs: number,
  ) {
    super();
  }

  get check(): Check {
    return this.pool.limits;
  }

  commit(attempt: Attempt): void {
    attempt.addPermit(this, this.check.resource);
    if (attempt.isWaiting) attempt.addGate(this);
    else this.pool.occupy(this);
  }

  opens(waiter: Waiter, now: number): boolean {
    return this.pool.enter(this, waiter, now);
  }

  release(now: number): void {
    this.pool.leave(this, now);
  }
}
