import type { MethodKind } from '../../kernel/runners/unknown.js';

export type Method = (this: unknown, ...args: unknown[]) => unknown;

export interface Signature {
  /** What the function is, whatever its types say. */
  readonly ownKind?: MethodKind;
  /** What its return type says. */
  readonly declaredKind?: MethodKind;
  /** A rest parameter is not counted. */
  readonly parameterCount: number;
  /** Whether arguments past the declared ones may matter to the method. */
  readonly variadic: boolean;
}

const KIND_OF_FUNCTION = new Map<string, MethodKind>([
  ['AsyncFunction', 'promise'],
  ['AsyncGeneratorFunction', 'generator'],
]);

// By name, since the app's rxjs may be the other build. Interfaces and unions are emitted as Object, and say nothing.
const KIND_OF_TYPE = new Map<string | undefined, MethodKind>([
  ['Promise', 'promise'],
  ['Observable', 'observable'],
  ...['String', 'Number', 'Boolean', 'BigInt', 'Symbol', 'Array'].map((name) => [name, 'sync'] as const),
]);

const STRINGS_AND_COMMENTS = /(["'`])(?:\\[^]|(?!\1)[^\\])*\1|\/\*[^]*?\*\/|\/\/.*/g;

/**
 * A method's parameters, from its source: nothing else tells a rest parameter from one with a default.
 * Undefined for a function that is not the method itself, such as another decorator's wrapper.
 */
function parametersInSource(method: Method, name: string): string[] | undefined {
  const source = String(method).replace(STRINGS_AND_COMMENTS, ' ');
  const open = source.indexOf('(');
  if (source.slice(0, open).replace(/^async\s|[\s*]/g, '') !== name) return undefined;
  let outermost = '';
  let depth = 0;
  for (const character of source.slice(open + 1)) {
    if ('([{'.includes(character)) depth++;
    if (depth === 0 && character === ')') break;
    if (depth === 0 || '([{'.includes(character)) outermost += character;
    if (')]}'.includes(character)) depth--;
  }
  return outermost.split(',').flatMap((parameter) => parameter.trim() || []);
}

export function readSignature(prototype: object, key: string | symbol, method: Method): Signature {
  const types: unknown[] | undefined = Reflect.getOwnMetadata('design:paramtypes', prototype, key);
  const parameters = parametersInSource(method, String(key));
  const hasRest = parameters?.at(-1)?.startsWith('...') ?? false;
  return {
    ownKind: KIND_OF_FUNCTION.get(method.constructor.name),
    declaredKind: KIND_OF_TYPE.get(Reflect.getOwnMetadata('design:returntype', prototype, key)?.name),
    parameterCount: (types ?? parameters ?? method).length - Number(hasRest),
    variadic: hasRest || parameters === undefined,
  };
}
