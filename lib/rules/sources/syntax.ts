import { quote } from '../../kernel/util/text.js';

export type Path = readonly (string | number)[];

export interface Parsed {
  /** Undefined if the text holds nothing but space and comments. */
  value: unknown;
  /** Where in the text the path leads, if it leads anywhere. */
  offsetOf(path: Path): number | undefined;
}

/** A fault in the text itself. */
export class SyntaxProblem extends Error {
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

export function checkUnique(keys: Set<string>, key: string, offset: number): void {
  if (keys.has(key) && key !== '_comment') {
    throw new SyntaxProblem(`${quote(key)} is written twice in one object. Keep one.`, offset);
  }
  keys.add(key);
}

/** An id such as 007, or one too long for a number, stays text. A field that wants a number accepts that too. */
export function numberOrDigits(value: number, written: string): number | string {
  return /^-?(0\d+|\d{16,})$/.test(written) ? written : value;
}
