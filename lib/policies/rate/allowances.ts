import { type EvictionPolicy, KeyTable } from '../../algorithms/key-table.js';
import type { Limiter } from '../../algorithms/rate/limiter.js';
import type { ListedValues } from '../keys/listed-values.js';

export interface AllowanceOptions {
  /** Undefined for a rule with a single allowance, whose key is ''. */
  maxKeys?: number;
  /** The keys that have a limit of their own. They are never evicted. */
  exceptions?: ListedValues<Limiter>;
  onLoss?(): void;
}

/** What each key has used of a rate. */
export class Allowances implements EvictionPolicy<unknown> {
  /** Made for the first key. */
  table: KeyTable<unknown> | undefined = undefined;
  private single: unknown = undefined;
  private readonly exceptions: ListedValues<Limiter> | undefined;

  constructor(
    readonly limiter: Limiter,
    readonly options: AllowanceOptions = {},
  ) {
    this.exceptions = options.exceptions;
  }

  limiterOf(key: string): Limiter {
    return this.exceptions?.get(key) ?? this.limiter;
  }

  find(key: string): unknown {
    return this.table === undefined ? this.single : this.table.get(key);
  }

  put(key: string, state: unknown, now: number): void {
    const { maxKeys } = this.options;
    if (maxKeys === undefined) this.single = state;
    else (this.table ??= new KeyTable(maxKeys + (this.exceptions?.size ?? 0), this)).add(key, state, now);
  }

  /** Takes over the states of the rule that this one is an edit of. */
  inherit(previous: Allowances, now: number): void {
    previous.forEach((state, key) => {
      this.put(key, this.limiterOf(key).inherit(previous.limiterOf(key), state, now), now);
    });
  }

  /** Copies what another rule has counted, for the keys that this one does not know. */
  borrow(other: Allowances, now: number): void {
    other.forEach((state, key) => {
      const own = this.find(key);
      if (own !== undefined && !this.isIdle(own, now, key)) return;
      this.put(key, this.limiterOf(key).copy(other.limiterOf(key), state, now), now);
    });
  }

  forget(key: string | undefined): void {
    this.single = undefined;
    if (key === undefined) this.table = undefined;
    else this.table?.delete(key);
  }

  sweep(now: number): boolean {
    return this.table?.sweep(now) ?? (this.single === undefined || this.limiter.isIdle(this.single, now));
  }

  isIdle(state: unknown, now: number, key: string): boolean {
    return this.limiterOf(key).isIdle(state, now);
  }

  weightOf(state: unknown, now: number, key: string): number {
    return this.exceptions?.names(key) ? Infinity : this.limiter.used(state, now);
  }

  onLoss(): void {
    this.options.onLoss?.();
  }

  forEach(visit: (state: unknown, key: string) => void): void {
    if (this.single !== undefined) visit(this.single, '');
    this.table?.forEach(visit);
  }
}
