/**
 * The request of a call that is no HTTP request: `fields`, read from `call` when asked for, and beyond those whatever
 * `base` has, such as what a guard has put there.
 */
export function requestOn<Call>(base: unknown, fields: Record<string, (call: Call) => unknown>, call: Call): object {
  return new Proxy({} as Record<string | symbol, unknown>, {
    get(own, key) {
      if (typeof key === 'symbol' || Object.hasOwn(own, key)) return own[key];
      return Object.hasOwn(fields, key) ? fields[key](call) : (base as typeof own | undefined)?.[key];
    },
  });
}
