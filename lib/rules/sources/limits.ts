export const MAX_BYTES = 5 * 1024 * 1024;
export const MAX_RULES = 100_000;
export const MAX_DEPTH = 32;
export const TOO_DEEP = `It is nested more than ${MAX_DEPTH} levels deep, which no rule needs.`;

export function checkSize(bytes: number): void {
  if (bytes > MAX_BYTES) throw new RangeError('it is over 5 MB. Split the rules between several sources');
}
