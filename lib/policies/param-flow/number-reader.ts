import type { Attempt } from '../../kernel/attempt.js';
import { NOT_APPLICABLE } from '../../kernel/request-view.js';
import { DURATION, durationMs, TIME_SPAN } from '../../kernel/util/duration.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import { KeyReader, type KeySource } from '../keys/key-reader.js';

/** What a number must be. */
export interface NumberKind {
  readonly name: string;
  readonly wanted: string;
  /** NaN for a value that will not do. */
  parse(value: unknown): number;
}

/** Databases give large numbers as text. */
function amountOf(value: unknown): number {
  const isNumeric =
    typeof value === 'number' || typeof value === 'bigint' || (typeof value === 'string' && value.trim());
  return isNumeric && Number(value) >= 0 ? Number(value) : NaN;
}

const finite = (value: number): number => (value < Infinity ? value : NaN);

export const LIMIT: NumberKind = { name: 'limit', wanted: 'a number, 0 or more', parse: amountOf };
export const COST: NumberKind = { ...LIMIT, name: 'cost', parse: (value) => finite(amountOf(value)) };
export const LOCK_OUT: NumberKind = {
  name: 'lock-out',
  wanted: DURATION[1],
  parse: (value) => finite(durationMs(value)),
};
export const INTERVAL: NumberKind = {
  name: 'interval',
  wanted: TIME_SPAN[1],
  parse: (value) => finite(durationMs(value)) || NaN,
};

/** Reads one of a rule's numbers from a call. A value that is missing or bad never lifts the limit. */
export class NumberReader {
  private readonly reader: KeyReader;

  constructor(
    private readonly source: KeySource,
    private readonly kind: NumberKind,
    private readonly byDefault?: number,
  ) {
    this.reader = new KeyReader(source);
  }

  /** NaN for a request that a guard has turned away before it had the value, if there is no default. */
  read(attempt: Attempt): number {
    let value: unknown;
    try {
      value = this.reader.read(attempt);
    } catch (error) {
      return this.fallBack(attempt, error);
    }
    const number = this.kind.parse(value);
    if (!Number.isNaN(number)) return number;
    if (attempt.context.request?.isRejected) return this.byDefault ?? NaN;
    const isMissing = value === undefined || value === null || value === NOT_APPLICABLE;
    if (isMissing && this.byDefault !== undefined) return this.byDefault;
    const { paramIdx, paramPath } = this.source;
    const place = [paramPath && quote(paramPath), paramIdx !== undefined && `argument ${paramIdx}`].filter(Boolean);
    const found = isMissing ? 'missing' : quote(value);
    const what = `The ${this.kind.name} of a call to ${quote(attempt.resource.name)}, from ${place.join(' of ')},`;
    return this.fallBack(attempt, new RangeError(`${what} is ${found}, but must be ${this.kind.wanted}.`));
  }

  private fallBack({ resource }: Attempt, error: unknown): number {
    if (this.byDefault === undefined) throw error;
    resource.runtime.warnOnce(`default limit ${resource.name}`, `${messageOf(error)} The default limit applies.`);
    return this.byDefault;
  }
}
