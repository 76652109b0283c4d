import type { Limiter } from '../../algorithms/rate/limiter.js';
import type { QuotaLimit } from '../../algorithms/rate/quota.js';
import { Allowances } from '../rate/allowances.js';

/** A limit, with all else that may differ from one key to the next. */
export interface Terms extends QuotaLimit {
  readonly limiter: Limiter;
  readonly intervalMs: number;
  readonly lockMs: number;
  /** The same for rules that make the same limiter of the same numbers. */
  readonly variant: string;
}

/** Allowances whose keys each have the terms that their latest call brought. */
export class VariableAllowances extends Allowances {
  private readonly terms = new Map<string, Terms>();
  /** The keys that had terms and no counts at the last sweep. Their first call may still have been with the store. */
  private unused: string[] = [];
  /** A call asks about its key several times. */
  private latestKey: string | undefined = undefined;
  private latestTerms: Terms | undefined = undefined;

  termsOf(key: string): Terms | undefined {
    if (key === this.latestKey) return this.latestTerms;
    this.latestKey = key;
    return (this.latestTerms = this.terms.get(key));
  }

  /** What the key has used stays. */
  assign(key: string, terms: Terms, now: number): void {
    const [state, before] = [this.find(key), this.limiterOf(key)];
    if (this.terms.size > 2 * this.options.maxKeys!) this.dropUnused(this.terms.keys());
    this.setTerms(key, terms);
    const inherited = state && terms.limiter.inherit(before, state, now);
    if (inherited !== state) this.put(key, inherited, now);
  }

  override limiterOf(key: string): Limiter {
    return this.termsOf(key)?.limiter ?? this.limiter;
  }

  /** A key's state is converted at its next call, which tells its terms. */
  override inherit(previous: Allowances, now: number): void {
    previous.forEach((state, key) => {
      if (this.find(key) !== undefined) return;
      const limiter = previous.limiterOf(key);
      const known = previous instanceof VariableAllowances ? previous.termsOf(key) : undefined;
      this.setTerms(key, known ?? { limiter, limit: NaN, windowSec: NaN, intervalMs: NaN, lockMs: 0, variant: '' });
      this.put(key, previous instanceof VariableAllowances ? limiter.copy(limiter, state, now) : state, now);
    });
  }

  override sweep(now: number): boolean {
    const isIdle = super.sweep(now);
    this.dropUnused(this.unused);
    const hasUnused = this.terms.size > (this.table?.size ?? 0);
    this.unused = hasUnused ? [...this.terms.keys()].filter((key) => this.find(key) === undefined) : [];
    return isIdle;
  }

  private setTerms(key: string, terms: Terms): void {
    this.terms.set((this.latestKey = key), (this.latestTerms = terms));
  }

  private dropUnused(keys: Iterable<string>): void {
    for (const key of keys) if (this.find(key) === undefined) this.terms.delete(key);
    this.latestKey = undefined;
  }
}
