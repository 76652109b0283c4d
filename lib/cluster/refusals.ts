import { KeyTable } from '../algorithms/key-table.js';
import type { Counter, Reading, SharedLimit } from './store.js';

/** Another instance's refund, or a reset whose message was lost, is noticed at the latest after this long. */
const LONGEST_TRUST_MS = 1000;

export interface KnownRefusal {
  readonly count: number;
  readonly limit: SharedLimit;
  readonly used: number | undefined;
  /** When such a call would pass. */
  readonly until: number;
  /** Until then the store is not asked again. */
  readonly trustedUntil: number;
}

/** The keys that the store has refused. Dropping one costs only a request. */
export class Refusals extends KeyTable<KnownRefusal> {
  constructor(maxKeys: number) {
    super(maxKeys, { isIdle: ({ trustedUntil }, now) => trustedUntil <= now, weightOf: (known) => known.trustedUntil });
  }

  find(key: string, count: number): KnownRefusal | undefined {
    const known = this.size === 0 ? undefined : this.get(key);
    return known?.count === count ? known : undefined;
  }

  /** The store decided between `askedAt` and `now`. Trust runs from the first, and the wait from the last. */
  remember({ key, limit }: Counter, count: number, reading: Reading, askedAt: number, now: number): KnownRefusal {
    const { used, afterMs, lockedMs } = reading;
    // The first call after a lock-out may start the next.
    const trustedUntil = askedAt + Math.min(lockedMs || afterMs, LONGEST_TRUST_MS);
    return this.add(key, { count, limit, used, until: now + afterMs, trustedUntil }, now);
  }
}
