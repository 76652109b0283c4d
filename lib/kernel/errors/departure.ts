/** Marks the reason with which a request's signal aborts when its client leaves. */
export const DEPARTURE = Symbol.for('nestjs-sentinel.departure');

type Carrier = { signal?: unknown; cause?: unknown; config?: Carrier; options?: Carrier } | null | undefined;

/**
 * Whether a body threw because the client that it was working for has left. Some libraries throw the signal's reason
 * or wrap it, and others throw an error of their own, so the signal is looked for in the error and in the arguments.
 */
export function followsDeparture(error: unknown, args: readonly unknown[]): boolean {
  const thrown = error as Carrier;
  const signals = [...args, thrown?.config, thrown?.options].flatMap((value) => [value, (value as Carrier)?.signal]);
  const reasons = signals.map((signal) => (signal instanceof AbortSignal ? signal.reason : undefined));
  return [error, thrown?.cause, ...reasons].some((reason) => reason?.[DEPARTURE] === true);
}
