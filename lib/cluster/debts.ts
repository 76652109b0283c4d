import { KeyTable } from '../algorithms/key-table.js';
import type { Limiter } from '../algorithms/rate/limiter.js';
import type { Attempt } from '../kernel/attempt.js';
import type { SharedRatePolicy } from './shared-rate-policy.js';
import type { Part } from './store.js';

/** What an instance has admitted without the store, for as long as that still counts. */
export class Debts {
  private readonly states: KeyTable<unknown>;

  constructor(private readonly policy: SharedRatePolicy) {
    this.states = new KeyTable(policy.rule.maxKeys, {
      isIdle: (state, now, key) => this.limiterOf(key).isIdle(state, now),
      weightOf: (state, now, key) => this.limiterOf(key).used(state, now),
    });
  }

  /** Counts the call when it starts. */
  follow(attempt: Attempt, parts: readonly Part[], now: number): void {
    const owe = (count: number, at: number): void =>
      parts.forEach(({ key, times }) => this.add(key, count * times, at));
    if (!attempt.isWaiting) owe(attempt.count, now);
    attempt.addCharge({ nextCharge: undefined, start: (at) => owe(attempt.count, at), settle: owe, cancel() {} });
  }

  add(key: string, count: number, now: number): void {
    const limiter = this.limiterOf(key);
    // A leaky bucket's calls have had their turns by the time that the store is back.
    if (count <= 0 || limiter.config!().family === 'l') return;
    limiter.take(this.states.get(key) ?? this.states.add(key, limiter.create(now), now), count, now);
  }

  /** Empties it, and gives what each key still owes. */
  collect(now: number): [key: string, count: number][] {
    const owed = Array.from(this.states, ([key, state]): [string, number] => {
      const limiter = this.limiterOf(key);
      return [key, Math.min(limiter.used(state, now), limiter.config!().size as number)];
    });
    this.states.clear();
    return owed.filter(([, count]) => count > 0);
  }

  forget(key: string | undefined): void {
    if (key === undefined) this.states.clear();
    else this.states.delete(key);
  }

  sweep(now: number): boolean {
    return this.states.sweep(now);
  }

  private limiterOf(key: string): Limiter {
    return this.policy.total.limiterOf(key);
  }
}
