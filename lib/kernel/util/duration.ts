import type { Expectation } from './options.js';

/** Milliseconds, or text such as `'250ms'`, `'30s'`, `'15m'`, `'1h'` or `'7d'`. */
export type Duration = number | `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`;

const UNIT_MS: Record<string, number> = { '': 1, ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** NaN for what is no duration. A numeral is milliseconds, since databases give large numbers as text. */
export function durationMs(value: unknown): number {
  if (typeof value === 'number') return value >= 0 ? value : NaN;
  const [, amount, unit] = /^(\d*\.?\d+)(ms|s|m|h|d|)$/.exec(String(value)) ?? [];
  return Number(amount) * UNIT_MS[unit];
}

export const DURATION: Expectation = [
  (value) => Number.isFinite(durationMs(value)),
  "milliseconds or a duration such as '30s'",
];

export const TIME_SPAN: Expectation = [
  (value) => DURATION[0](value) && durationMs(value) > 0,
  `${DURATION[1]}, above 0`,
];
