import { getHeapStatistics } from 'node:v8';
import { SyntaxProblem } from './syntax.js';

export const MAX_BYTES = 5 * 1024 * 1024;
export const MAX_RULES = 100_000;
export const MAX_DEPTH = 32;
export const TOO_DEEP = `It is nested more than ${MAX_DEPTH} levels deep, which no rule needs.`;

export function checkSize(bytes: number): void {
  if (bytes > MAX_BYTES) throw new RangeError('it is over 5 MB. Split the rules between several sources');
}

/** Reading and validating takes up to this much for each token, however short the token is. */
const HEAP_BYTES_PER_TOKEN = 350;

/** Returns what a parser calls for each token. It throws before the document can exhaust the heap. */
export function tokenCounter(): (offset: number) => void {
  let left = getHeapStatistics().total_available_size / HEAP_BYTES_PER_TOKEN;
  return (offset) => {
    if (--left < 0) throw new SyntaxProblem('It has more values than this process has memory for. Split it.', offset);
  };
}
