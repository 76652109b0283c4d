import { types } from 'node:util';

/** A function in a module. */
export interface Task {
  /** Its number within its pool. */
  readonly id: number;
  readonly path: string;
  readonly name: string;
}

/** To load a task, or to run one that is loaded. */
export type Request = Task | [id: number, ...args: unknown[]];
/** A primitive result travels bare, because each object costs a microsecond to clone. */
export type Reply =
  string | number | boolean | bigint | undefined | [result: unknown] | [result: undefined, thrown: Packed];

/** Structured cloning drops an error's fields and its own name, so they travel beside it. */
export type Packed = { value: unknown } | { hidden: Record<string, Packed>; fields: Record<string, Packed> };

const MAX_DEPTH = 5;
const BUILT_IN = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** A field that cannot be cloned, such as a socket, is left out. What is around it is kept. */
export function pack(thrown: unknown, depth = 0): Packed {
  if (!types.isNativeError(thrown) && !(thrown instanceof Error)) return { value: cloneable(thrown, depth) };
  const error = thrown as Error & Record<string, unknown>;
  const packAll = (keys: string[]): Record<string, Packed> => {
    const present = keys.filter((key) => key in error && (depth < MAX_DEPTH || typeof error[key] !== 'object'));
    return Object.fromEntries(present.map((key) => [key, pack(error[key], depth + 1)]));
  };
  // These three may be getters of the error's class.
  const fields = packAll([...Object.keys(error), 'code', 'status', 'statusCode']);
  return { hidden: packAll(['name', 'message', 'stack', 'cause', 'errors'].filter((key) => !(key in fields))), fields };
}

export function unpack(packed: Packed): unknown {
  if ('value' in packed) return packed.value;
  const { name = packed.fields.name } = packed.hidden;
  const error = new (BUILT_IN.find((type) => type.name === unpack(name)) ?? Error)();
  for (const [properties, enumerable] of [[packed.hidden, false] as const, [packed.fields, true] as const]) {
    for (const [key, value] of Object.entries(properties)) {
      Object.defineProperty(error, key, { value: unpack(value), enumerable, writable: true, configurable: true });
    }
  }
  return error;
}

function cloneable(value: unknown, depth: number): unknown {
  try {
    return structuredClone(value);
  } catch {
    if (typeof value !== 'object' || value === null || depth >= MAX_DEPTH) return undefined;
    if (Array.isArray(value)) return value.map((item) => cloneable(item, depth + 1));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, cloneable(item, depth + 1)]));
  }
}
