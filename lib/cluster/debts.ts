import { KeyTable } from '../algorithms/key-table.js';
import type { Limiter } from '../algorithms/rate/limiter.js';
import type { Attempt } from '../kernel/attempt.js';
import type { PolicyPart } from './reservation.js';

/** The limiter is kept beside the state, since a key's limit may come with its calls. */
interface Account {
  readonly limiter: Limiter;
  readonly state: unknown;
}

export interface Debt {
  readonly key: string;
  readonly count: number;
  readonly limiter: Limiter;
}

/** What an instance has admitted without the store, for as long as that still counts. */
export class Debts {
  private readonly accounts: KeyTable<Account>;

  constructor(maxKeys: number) {
    this.accounts = new KeyTable(maxKeys, {
      isIdle: ({ limiter, state }, now) => limiter.isIdle(state, now),
      weightOf: ({ limiter, state }, now) => limiter.used(state, now),
    });
  }

  /** Counts the call when it starts. */
  follow(attempt: Attempt, parts: readonly PolicyPart[], now: number): void {
    const limiters = parts.map(({ policy, key }) => policy.total.limiterOf(key));
    const owe = (count: number, at: number): void =>
      parts.forEach(({ key, times }, index) => this.add({ key, count: count * times, limiter: limiters[index] }, at));
    if (!attempt.isWaiting) owe(attempt.count, now);
    attempt.addCharge({ nextCharge: undefined, start: (at) => owe(attempt.count, at), settle: owe, cancel() {} });
  }

  add({ key, count, limiter }: Debt, now: number): void {
    // A leaky bucket's calls have had their turns by the time that the store is back.
    if (count <= 0 || limiter.config!().family === 'l') return;
    let account = this.accounts.get(key);
    if (account?.limiter !== limiter) {
      const state = account ? limiter.inherit(account.limiter, account.state, now) : limiter.create(now);
      account = this.accounts.add(key, { limiter, state }, now);
    }
    limiter.take(account.state, count, now);
  }

  /** Empties it, and gives what each key still owes. */
  collect(now: number): Debt[] {
    const owed = Array.from(this.accounts, ([key, { limiter, state }]) => ({
      key,
      limiter,
      count: Math.min(limiter.used(state, now), limiter.size),
    }));
    this.accounts.clear();
    return owed.filter(({ count }) => count > 0);
  }

  forget(key: string | undefined): void {
    if (key === undefined) this.accounts.clear();
    else this.accounts.delete(key);
  }

  sweep(now: number): boolean {
    return this.accounts.sweep(now);
  }
}
