import { inspect } from 'node:util';
import { closest, distance } from 'fastest-levenshtein';

const LONGEST_QUOTE = 200;

/** Shows any value on one line, with control characters escaped, so that it stays text in a log. */
export function quote(value: unknown): string {
  const text = typeof value === 'string' ? value : inspect(value, { depth: 2, breakLength: Infinity });
  const short = text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}...` : text;
  return oneLine(typeof value === 'string' ? JSON.stringify(short) : short);
}

export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function messageOf(error: unknown): string {
  const message = (error as Error | undefined)?.message;
  return typeof message === 'string' ? oneLine(message) : quote(error);
}

/** An error's class and message, for a log. */
export function describeError(error: unknown): string {
  const { name, message } = (error ?? {}) as Partial<Error>;
  return quote(typeof message === 'string' ? `${name ?? 'Error'}: ${message}` : error);
}

/** The candidate that `name` is most likely a misspelling of, if any is near. */
function nearest(name: string, candidates: Iterable<string>): string | undefined {
  const byLowerCase = new Map(Array.from(candidates, (candidate) => [candidate.toLowerCase(), candidate]));
  if (byLowerCase.size === 0 || name.length > LONGEST_QUOTE) return undefined;
  const wanted = name.toLowerCase();
  const best = closest(wanted, [...byLowerCase.keys()]);
  return distance(wanted, best) <= Math.max(2, wanted.length / 2) ? byLowerCase.get(best) : undefined;
}

/** A sentence to append to a message about an unknown name, or nothing. */
export function didYouMean(name: string, candidates: Iterable<string>): string {
  const match = nearest(name, candidates);
  return match === undefined ? '' : ` Did you mean ${quote(match)}?`;
}
