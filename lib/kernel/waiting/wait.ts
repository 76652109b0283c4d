import type { Attempt } from '../attempt.js';
import type { Timer } from '../time/clock.js';
import { type Abortable, unwatchAbort, watchAbort } from '../util/abort.js';
import { Link } from '../util/linked-list.js';

/** A time in which a call waits. It ends early if the caller cancels or the runtime closes. */
export abstract class Wait extends Link implements Abortable {
  private timer: Timer | undefined = undefined;

  constructor(readonly attempt: Attempt) {
    super();
    const { resource, context } = attempt;
    resource.runtime.waits.push(this);
    if (context.signal !== undefined) watchAbort(context.signal, this);
  }

  abstract aborted(reason: unknown): void;
  abstract close(): void;

  sleep(delayMs: number, wake: (now: number) => void): void {
    const { clock } = this.attempt.resource;
    this.timer = clock.setTimer(delayMs, () => wake(clock.now()), true);
  }

  /** False if it had stopped already. */
  protected stop(): boolean {
    if (!this.isLinked) return false;
    const { resource, context } = this.attempt;
    resource.runtime.waits.remove(this);
    this.timer?.cancel();
    if (context.signal !== undefined) unwatchAbort(context.signal, this);
    return true;
  }
}
