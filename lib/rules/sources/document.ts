import { isRecord } from '../../kernel/util/options.js';
import { quote } from '../../kernel/util/text.js';
import { maskSecrets } from '../masking.js';
import { type RuleProblem, RuleValidationError, validateDocument, type ValidRules } from '../validation.js';
import { MAX_RULES } from './limits.js';
import type { SourceOptions } from './source.js';
import { type Parsed, type Path, SyntaxProblem } from './syntax.js';

/** Finding a line takes a pass over the text, and a message shows fewer problems than this. */
const MAX_PROBLEMS_LOCATED = 100;

/** The rules in a source's bytes. Throws a `RuleValidationError` that names the source and the lines. */
export async function rulesIn(bytes: Uint8Array, { format, kind }: SourceOptions, name: string): Promise<ValidRules> {
  const where = quote(name);
  const refuse = (message: string): never => {
    throw new RuleValidationError([{ path: [], message }], where);
  };
  // Imported here, so that an app pays only for the parser that it uses.
  const { parse } = await (format === 'yaml' ? import('./yaml.js') : import('./json.js'));
  const text = decode(bytes) ?? refuse('It is not UTF-8. Save it as UTF-8.');
  let parsed: Parsed;
  try {
    parsed = parse(text);
  } catch (error) {
    if (!(error instanceof SyntaxProblem)) throw error;
    const line = lineAt(text, error.offset);
    return refuse(`line ${line}: ${maskSecrets(error.message)}${pastingHint(text.split('\n', line)[line - 1])}`);
  }
  const document = byKind(parsed.value, kind, refuse);
  if (Object.values(document).flat().length > MAX_RULES) refuse(`It has over ${MAX_RULES} rules. Split it.`);
  try {
    return validateDocument(document);
  } catch (error) {
    if (!(error instanceof RuleValidationError)) throw error;
    const locate = ({ path, message }: RuleProblem): RuleProblem => {
      return { path, message: `line ${lineAt(text, nearestOffset(parsed, path))}: ${message}` };
    };
    const problems = error.problems.map((problem, index) => (index < MAX_PROBLEMS_LOCATED ? locate(problem) : problem));
    throw new RuleValidationError(problems, where);
  }
}

function decode(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    return undefined;
  }
}

/** For what comes along when rules are copied from a page, and the parser does not name. */
function pastingHint(line: string): string {
  if (line.startsWith('```')) return ' Remove the ``` lines around the rules.';
  return line.includes('\u00a0') ? ' Retype its no-break space.' : '';
}

function byKind(value: unknown, kind: string | undefined, refuse: (message: string) => never): object {
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).filter(([, rules]) => rules !== null));
  // An empty file is what a failed write leaves, and must not lift every limit.
  if (value === undefined) return refuse('It is empty. To have no rules, write {} or [].');
  if (!Array.isArray(value)) return refuse('It must hold lists of rules by kind, such as { "flow": [...] }.');
  if (kind !== undefined) return { [kind]: value };
  return value.length === 0 ? {} : refuse("It is a bare list. Give the source its kind, such as { kind: 'flow' }.");
}

/** Of the field itself or, if that is missing, of what should hold it. */
function nearestOffset({ value, offsetOf }: Parsed, path: Path): number {
  const rule = path.slice(Array.isArray(value) ? 1 : 0, 2);
  for (let field = path.slice(2); field.length > 0; field = field.slice(0, -1)) {
    // Sentinel's dashboard nests the fields under "rule".
    const offset = offsetOf([...rule, 'rule', ...field]) ?? offsetOf([...rule, ...field]);
    if (offset !== undefined) return offset;
  }
  return offsetOf(rule) ?? offsetOf(rule.slice(0, 1)) ?? 0;
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}
