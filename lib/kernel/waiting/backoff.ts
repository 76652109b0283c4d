import type { Attempt } from '../attempt.js';
import { Wait } from './wait.js';

/** The pause between a failed attempt and its repeat. */
export class Backoff extends Wait {
  /** False if the pause was cut short. */
  readonly elapsed: Promise<boolean>;
  private resolve!: (hasElapsed: boolean) => void;

  constructor(failed: Attempt, delayMs: number) {
    super(failed);
    this.elapsed = new Promise((resolve) => (this.resolve = resolve));
    this.sleep(delayMs, () => this.stop() && this.resolve(true));
  }

  aborted(reason: unknown): void {
    this.attempt.outcome = 'cancelled';
    this.attempt.error = reason;
    this.close();
  }

  close(): void {
    if (this.stop()) this.resolve(false);
  }
}
