import { shortKey } from '../../algorithms/key-table.js';
import type { Attempt } from '../../kernel/attempt.js';
import { NOT_APPLICABLE, valueAt } from '../../kernel/request-view.js';
import { addressKey } from '../../kernel/util/address.js';
import { type Complain, number, optional, text } from '../common/fields.js';

export const keyFields = {
  paramIdx: optional(number({ whole: true }), 'Which argument is the key. -1 is the last.'),
  paramPath: optional(text, 'A field of that argument or, without paramIdx, of the current request.'),
};

export interface KeySource {
  readonly paramIdx?: number;
  readonly paramPath?: string;
}

/** `values` holds what the functions of the call's decorators have looked up. */
const REQUEST_ROOTS = 'ip method headers params query body cookies session user keys values'.split(' ');

export function hasKey({ paramIdx, paramPath }: KeySource): boolean {
  return paramIdx !== undefined || paramPath !== undefined;
}

export function checkKeySource({ paramIdx, paramPath }: KeySource, complain: Complain, prefix = ''): void {
  if (paramPath === undefined) return;
  const steps = paramPath.split('.');
  if (steps.some((step) => step === '' || step !== step.trim() || step.includes('['))) {
    complain(`${prefix}paramPath`, "must be names joined by dots, such as 'items.0.id'");
  } else if (paramIdx === undefined && !REQUEST_ROOTS.includes(steps[0])) {
    complain(
      `${prefix}paramPath`,
      `without paramIdx it reads the request, and must start with one of ${REQUEST_ROOTS.join(', ')}. ` +
        'For a field of an argument, add paramIdx',
    );
  }
}

/** The text by which a value is counted, so that 7 and "7" are one key. Undefined if the value is no scalar. */
export function keyOf(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  return undefined;
}

/** Shared by the calls whose path yields no scalar. Longer than any plain key and unlike any hashed one. */
export const MISSING_KEY = '(missing)'.padEnd(66);

export function tableKeyOf(value: unknown): string {
  const key = keyOf(value);
  return key === undefined ? MISSING_KEY : shortKey(key);
}

/** Finds the value in a call that `paramIdx` and `paramPath` point at. */
export class KeyReader {
  readonly path: readonly string[];
  private readonly index: number | undefined;

  constructor({ paramIdx, paramPath }: KeySource) {
    this.index = paramIdx;
    const path = paramPath?.split('.') ?? [];
    // Node lower-cases header names, and a name may itself hold dots.
    const isHeader = paramIdx === undefined && path[0] === 'headers' && path.length > 1;
    this.path = isHeader ? ['headers', path.slice(1).join('.').toLowerCase()] : path;
  }

  get readsRequest(): boolean {
    return this.index === undefined;
  }

  /** A key that a person wrote, as calls would yield it. */
  spell(key: string): string {
    return this.readsRequest && this.path[0] === 'ip' ? (addressKey(key) ?? key) : key;
  }

  read({ call: { args }, context }: Attempt): unknown {
    const { index, path } = this;
    if (index === undefined) return context.request === undefined ? NOT_APPLICABLE : context.request.read(path);
    const argument = args[index < 0 ? args.length + index : index];
    return path.length === 0 ? (argument ?? NOT_APPLICABLE) : valueAt(argument, path);
  }
}
