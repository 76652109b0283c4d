import { findNodeAtLocation, parseTree, printParseErrorCode, visit, type Node } from 'jsonc-parser';
import { quote } from '../../kernel/util/text.js';
import { MAX_DEPTH, tokenCounter, TOO_DEEP } from './limits.js';
import { checkUnique, numberOrDigits, type Parsed, SyntaxProblem } from './syntax.js';

const LENIENT = { allowTrailingComma: true, allowEmptyContent: true };

/** An object or a list that is still being read. */
interface Open {
  values: unknown[];
  keys: string[];
  seen?: Set<string>;
}

/** JSON, with comments and trailing commas. */
export function parse(text: string): Parsed {
  const stack: Open[] = [{ values: [], keys: [] }];
  const top = (): Open => stack[stack.length - 1];
  const add = (value: unknown): void => void top().values.push(value);
  const countToken = tokenCounter();
  const begin = (offset: number): void => {
    countToken(offset);
    if (stack.length > MAX_DEPTH) throw new SyntaxProblem(TOO_DEEP, offset);
    stack.push({ values: [], keys: [] });
  };
  visit(
    text,
    {
      onArrayBegin: begin,
      onObjectBegin: begin,
      onArrayEnd: () => add(stack.pop()!.values),
      onObjectEnd() {
        const { keys, values } = stack.pop()!;
        add(Object.fromEntries(keys.map((key, index) => [key, values[index]])));
      },
      onObjectProperty(key, offset) {
        checkUnique((top().seen ??= new Set()), key, offset);
        top().keys.push(key);
      },
      onLiteralValue(value, offset, length) {
        countToken(offset);
        add(typeof value === 'number' ? numberOrDigits(value, text.slice(offset, offset + length)) : value);
      },
      onError(code, offset, length) {
        const found = text.slice(offset, offset + length);
        throw new SyntaxProblem(explain(printParseErrorCode(code), found, stack.length === 1), offset);
      },
    },
    LENIENT,
  );
  // Only a document with problems pays for the tree.
  let tree: Node | undefined;
  return {
    value: stack[0].values[0],
    offsetOf(path) {
      const node = findNodeAtLocation((tree ??= parseTree(text, [], LENIENT))!, [...path]);
      return (node?.parent?.type === 'property' ? node.parent : node)?.offset;
    },
  };
}

function explain(code: string, found: string, isOutside: boolean): string {
  if (found === '') return 'The JSON ends too soon. Is it cut off, or is a closing bracket missing?';
  if (found.startsWith('#')) return `# is no comment in JSON. Write //${isOutside ? ", or set format: 'yaml'" : ''}.`;
  // Not shown, because what a server sends in the place of rules may repeat the request's secrets.
  if (isOutside) return "JSON rules must be one object or list, with nothing around it. For YAML, set format: 'yaml'.";
  if (code === 'InvalidSymbol') return `${quote(found)} is not JSON. Names and text go in straight double quotes.`;
  return `Bad JSON at ${quote(found)}: ${code.replace(/\B[A-Z]/g, ' $&').toLowerCase()}.`;
}
