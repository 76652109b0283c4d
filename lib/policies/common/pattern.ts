import { RE2JS } from 're2js';
import { isSafe } from 'redos-detector';

/** A longer one can take seconds to compile. */
const MAX_LENGTH = 1000;

export interface Pattern {
  /** Whether the whole name matches. */
  test(name: string): boolean;
}

function toRegExp(source: string): RegExp {
  // Java lets any punctuation be escaped, and Unicode mode only some.
  const portable = source.replace(/\\(.)/gs, (escape, char: string) =>
    /[ !"#%&',\-:;<=>@_`~]/.test(char) ? `\\x${char.charCodeAt(0).toString(16)}` : escape,
  );
  return new RegExp(portable, 'u');
}

/** RE2 takes linear time for any name. It has no lookaround and no backreferences. */
function toLinear({ source }: RegExp): Pattern | undefined {
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(source));
    return { test: (name) => compiled.testExact(name) };
  } catch {
    return undefined;
  }
}

export function compilePattern(source: string): Pattern {
  const regExp = toRegExp(source);
  return toLinear(regExp) ?? new RegExp(`^(?:${regExp.source})$`, 'u');
}

/** Why a rule cannot have this pattern, as the end of the sentence "resource is <value>, but ...". */
export function faultOfPattern(source: string): string | undefined {
  if (source.length > MAX_LENGTH) return `a pattern has at most ${MAX_LENGTH} characters. Split it between rules`;
  try {
    const pattern = compilePattern(source);
    if (!(pattern instanceof RegExp) || isSafe(pattern, { maxSteps: 5000 }).safe) return undefined;
    return 'it could take minutes to match a name. Write it without lookaround and backreferences';
  } catch (error) {
    return `must be a valid pattern, as regex is true (${(error as Error).message.split(': ').pop()})`;
  }
}
