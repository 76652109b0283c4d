import type { Limiter } from '../algorithms/rate/limiter.js';
import type { QuotaLimit } from '../algorithms/rate/quota.js';
import type { Attempt } from '../kernel/attempt.js';
import type { BlockKind } from '../kernel/errors/exceptions.js';
import type { BaseRule, Check, Policy, StartLimit } from '../kernel/policy.js';

/** One key, or for a list argument how often each key is in it. Undefined if the rule does not apply. */
export type Keys = string | Map<string, number> | undefined;

export function entriesOf(keys: Keys): Iterable<[key: string, times: number]> {
  return typeof keys === 'string' ? [[keys, 1]] : (keys ?? []);
}

/** A rate that counts in this process. */
export interface LocalRate extends Policy, Check, StartLimit {
  readonly kind: BlockKind;
  rule: BaseRule;
  /** Whether a key's limit may differ from one call to the next. */
  readonly isVariable: boolean;
  /** The check that its refusals name. */
  answersAs: Check;
  /** Also notes each key's limit, if that comes with the call. */
  keysOf(attempt: Attempt): Keys;
  retryAfterMs(attempt: Attempt, now: number): number;
  adopt(attempt: Attempt, now: number, keys?: Keys): void;
  limiterOf(key: string): Limiter;
  /** Undefined unless the rule counts by client. */
  limitOf(key: string): QuotaLimit | undefined;
  /** The key that `sentinel.reset` means, if the rule has one like it. */
  keyToReset(key: string): string | undefined;
  /** Counts a call that the store has admitted, as far as there is room, so that an outage grants no fresh share. */
  mirror(attempt: Attempt, key: string, times: number, now: number): void;
  /** Counts whatever it takes for the key to have used this much. */
  raiseUsed(key: string, used: number, now: number): void;
  /** How long a key that is over its limit is locked out. */
  lockMsOf(key: string): number;
  /** Readies the limiter of a key that no call has just named. False if only a call could tell its limit. */
  recall(key: string): boolean;
  lockOut(key: string, until: number, now: number): void;
}
