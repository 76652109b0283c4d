import { didYouMean, quote } from './text.js';

/** A test of an option's value, and the words for what it must be. */
export type Expectation = readonly [accepts: (value: unknown) => boolean, wanted: string];

/** One expectation for each option. An option that is undefined is always accepted. */
export type OptionSpec<Options> = Readonly<Record<keyof Options, Expectation>>;

/** For an option that whoever uses it checks, or that may hold a secret. */
export const ANYTHING: Expectation = [() => true, ''];
export const FUNCTION: Expectation = [(value) => typeof value === 'function', 'a function'];
export const BOOLEAN: Expectation = [(value) => typeof value === 'boolean', 'a boolean'];
export const TEXT: Expectation = [
  (value) => typeof value === 'string' && value.trim() !== '',
  'text that is not blank',
];

export function oneOf(...choices: readonly unknown[]): Expectation {
  return [(value) => choices.includes(value), `one of ${choices.join(', ')}`];
}

export function numberFrom(min: number, max = Number.MAX_VALUE): Expectation {
  const wanted = max === Number.MAX_VALUE ? `a number, at least ${min}` : `a number from ${min} to ${max}`;
  return [(value) => typeof value === 'number' && value >= min && value <= max, wanted];
}

export function wholeFrom(min: number, max = Number.MAX_VALUE): Expectation {
  const [accepts, wanted] = numberFrom(min, max);
  return [(value) => Number.isSafeInteger(value) && accepts(value), wanted.replace('a number', 'a whole number')];
}

/** Throws for the first of the problems that options have with each other. */
export function checkTogether(where: string, problems: readonly (string | false | undefined)[]): void {
  const problem = problems.find(Boolean);
  if (problem) throw new TypeError(`${where}: ${problem}`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Throws a `TypeError` that names each option that is unknown or has a bad value. `where` begins its message. */
export function checkOptions<Options>(where: string, options: unknown, spec: OptionSpec<Options>): void {
  if (!isRecord(options)) throw new TypeError(`${where} takes an object of options, but got ${quote(options)}.`);
  let problems = '';
  for (const name in options) {
    const expectation: Expectation | undefined = spec[name as keyof Options];
    if (Array.isArray(expectation)) problems += problemOf(name, options[name], expectation as Expectation);
    else {
      const hint = didYouMean(name, Object.keys(spec)) || ` The options are ${Object.keys(spec).join(', ')}.`;
      problems += ` ${quote(name)} is not an option.${hint}`;
    }
  }
  if (problems !== '') throw new TypeError(`${where}:${problems}`);
}

export function checkOption(where: string, name: string, value: unknown, expectation: Expectation): void {
  const problem = problemOf(name, value, expectation);
  if (problem !== '') throw new TypeError(`${where}:${problem}`);
}

function problemOf(name: string, value: unknown, expectation: Expectation): string {
  return value === undefined || expectation[0](value)
    ? ''
    : ` ${name} is ${quote(value)}, but must be ${expectation[1]}.`;
}
