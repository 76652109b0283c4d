import { clientKey } from './util/address.js';

/** The request that a call serves, as rules see it. */
export interface RequestView {
  /** The value at a path such as `['headers', 'x-api-key']`. */
  read(path: readonly string[]): unknown;
  /** Whether the app has turned the request away. If it has no key, no rule counts it. */
  readonly isRejected: boolean;
  /** False if no client has sent it, and the app has only supplied its values. */
  readonly isServed: boolean;
}

/** The call has no such argument, or serves no request: the rule does not apply to it. */
export const NOT_APPLICABLE = Symbol('not applicable');

/** Stands for a value that could not be looked up. It fails only the rules that read it. */
export class FailedLookup {
  constructor(readonly error: unknown) {}
}

export function valueAt(root: unknown, path: readonly string[]): unknown {
  let value = root;
  for (let step = 0; step < path.length; step++) value = (value as Record<string, unknown> | null)?.[path[step]];
  return value;
}

/** Values that the app has supplied, in front of those of the request that is being served, if there is one. */
export class SuppliedRequest implements RequestView {
  readonly isRejected = false;

  constructor(
    readonly fields: object,
    private readonly outer: RequestView | undefined,
  ) {}

  get isServed(): boolean {
    return this.outer?.isServed === true;
  }

  read(path: readonly string[]): unknown {
    const { fields, outer } = this;
    if (!(path[0] in fields)) return outer === undefined ? NOT_APPLICABLE : outer.read(path);
    const value = valueAt(fields, path);
    if (value instanceof FailedLookup) throw value.error;
    return path[0] === 'ip' && typeof value === 'string' ? clientKey(value) : value;
  }
}
