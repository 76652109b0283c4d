import type { Entry } from '../../kernel/context.js';

/** A parameter that the decorator fills, and not the caller. */
export interface Filled {
  readonly index: number;
  readonly isSignal: boolean;
}

/** From left to right. */
export function filledParameters(signalIndex: number | undefined, entryIndex: number | undefined): Filled[] {
  return [signalIndex, entryIndex]
    .flatMap((index) => (index === undefined ? [] : { index, isSignal: index === signalIndex }))
    .sort((a, b) => a.index - b.index);
}

/** The arguments as handlers and rules see them. */
export function withoutFilled(args: readonly unknown[], filled: readonly Filled[]): unknown[] {
  return args.filter((_, index) => index !== filled[0].index && index !== filled[1]?.index);
}

/** The arguments as the method sees them. A copy, since a retry needs the originals again. */
export function withFilled(args: readonly unknown[], filled: readonly Filled[], entry: Entry): unknown[] {
  const all = [...args];
  for (const { index, isSignal } of filled) {
    all.length = Math.max(all.length, index);
    all.splice(index, 0, isSignal ? entry.signal : entry);
  }
  return all;
}

/** The signal that the caller passed in the parameter's place, if any. It cancels the call. */
export function callerSignal(args: readonly unknown[], signalIndex: number | undefined): AbortSignal | undefined {
  const passed = signalIndex === undefined ? undefined : args[signalIndex];
  return passed instanceof AbortSignal ? passed : undefined;
}

/** For a call that no engine has admitted, and that therefore has nothing to end or to pay. */
export function unprotectedEntry(signal: AbortSignal = new AbortController().signal): Entry {
  const nothing = (): void => {};
  return { waitedMs: 0, signal, exit: nothing, fail: nothing, settle: nothing, [Symbol.dispose]: nothing };
}
