import type { Attempt } from '../../kernel/attempt.js';
import type { Deadline } from '../../kernel/permit.js';
import type { Plan } from '../../kernel/plan.js';
import { Policy, type Timeout } from '../../kernel/policy.js';
import type { Timer } from '../../kernel/time/clock.js';
import { Link, LinkedList } from '../../kernel/util/linked-list.js';
import type { ValidTimeoutRule } from './schema.js';

class ListedDeadline extends Link implements Deadline {
  constructor(
    readonly attempt: Attempt,
    private readonly policy: TimeoutPolicy,
  ) {
    super();
  }

  stop(): void {
    if (this.isLinked) this.policy.remove(this);
  }

  restart(): void {
    this.stop();
    this.policy.add(this);
  }
}

/** Calls with one timeout expire in the order that they started, so a list and one timer serve them all. */
export class TimeoutPolicy extends Policy<ValidTimeoutRule> implements Timeout {
  readonly kind = 'timeout';
  readonly timeoutMs = this.rule.timeoutMs;
  private readonly running = new LinkedList<ListedDeadline>();
  private timer: Timer | undefined = undefined;
  private isDisposed = false;

  join(plan: Plan): void {
    if (this.timeoutMs < (plan.timeout?.timeoutMs ?? Infinity)) plan.timeout = plan.needsAsync = this;
  }

  start(attempt: Attempt): Deadline {
    const deadline = new ListedDeadline(attempt, this);
    this.add(deadline);
    return deadline;
  }

  add(deadline: ListedDeadline): void {
    this.running.push(deadline);
    if (this.timer === undefined) this.wakeIn(this.rule.timeoutMs);
    else this.timer.keepAlive(true);
  }

  remove(deadline: ListedDeadline): void {
    this.running.remove(deadline);
    if (this.running.size === 0) this.rest();
  }

  /** Calls that are running keep their deadlines. */
  override dispose(): void {
    this.isDisposed = true;
    if (this.running.size === 0) this.rest();
  }

  /** The timer stays set for the next call, which saves setting one for each. */
  private rest(): void {
    if (!this.isDisposed && !this.resource.runtime.isClosed) return this.timer?.keepAlive(false);
    this.timer?.cancel();
    this.timer = undefined;
  }

  private wakeIn(delayMs: number): void {
    this.timer = this.resource.clock.setTimer(delayMs, () => this.expire(), true);
  }

  private expire(): void {
    const { runtime, name, clock } = this.resource;
    const { timeoutMs, running } = this;
    const now = clock.now();
    const dueInMs = ({ attempt }: ListedDeadline): number => attempt.startedAt + timeoutMs - now;
    // Interrupting takes the deadline off the list.
    while (running.first && dueInMs(running.first) <= 0) {
      running.first.attempt.interrupt('timeout', runtime.errors.timeout(name, timeoutMs));
    }
    this.timer?.cancel();
    this.timer = undefined;
    if (running.first) this.wakeIn(dueInMs(running.first));
  }
}
