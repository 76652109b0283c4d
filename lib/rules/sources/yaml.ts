import { Composer, isAlias, isNode, isScalar, isSeq, Lexer, Parser } from 'yaml';
import type { Alias, CST, Document, ParsedNode, YAMLMap } from 'yaml';
import { isRecord } from '../../kernel/util/options.js';
import { oneLine, quote } from '../../kernel/util/text.js';
import { MAX_BYTES, MAX_DEPTH, tokenCounter, TOO_DEEP } from './limits.js';
import { checkUnique, numberOrDigits, type Parsed, SyntaxProblem } from './syntax.js';

export function parse(text: string): Parsed {
  // The library's own check for repeated keys is quadratic.
  const composer = new Composer({ uniqueKeys: false, schema: 'core', merge: false, resolveKnownTags: false });
  // Left alone it makes an Error for each fault, which for a large file of junk takes most of a minute.
  const record = composer['onError'];
  let faults = 0;
  composer['onError'] = (...fault: unknown[]) => faults++ === 0 && record(...fault);
  let document: Document.Parsed | undefined;
  for (const next of composer.compose(tokensOf(text))) {
    const fault = next.errors[0] ?? next.warnings[0];
    if (fault) throw new SyntaxProblem(`Bad YAML: ${oneLine(fault.message.slice(0, 200))}.`, fault.pos[0]);
    if (next.contents === null || (isScalar(next.contents) && next.contents.value === null)) continue;
    if (document) throw new SyntaxProblem('A second YAML document starts here. Join the two.', next.range[0]);
    document = next;
  }
  return {
    value: document && new ValueReader().read(document.contents),
    offsetOf(path) {
      const node = document?.getIn(path, true);
      return isNode(node) ? node.range?.[0] : undefined;
    },
  };
}

/** Stops at deep nesting as soon as it is met. */
function* tokensOf(text: string): Generator<CST.Token> {
  const parser = new Parser();
  const countToken = tokenCounter();
  for (const lexeme of new Lexer().lex(text)) {
    countToken(parser.offset);
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') throw new SyntaxProblem(`Bad YAML: ${oneLine(token.message)}.`, token.offset);
      yield token;
    }
    if (parser.stack.length > MAX_DEPTH) throw new SyntaxProblem(TOO_DEEP, parser.offset);
  }
  yield* parser.end();
}

/** Bounds aliases by the size that they expand to. The library's `toJS` counts them, and refuses 100 honest ones. */
class ValueReader {
  private readonly anchors = new Map<string, { value: unknown; size: number }>();
  private size = 0;

  read(node: ParsedNode | null): unknown {
    if (node === null) return null;
    if (isAlias(node)) return this.follow(node);
    const before = this.size++;
    let value: unknown;
    if (isScalar(node)) {
      this.size += node.source.length;
      value = typeof node.value === 'number' ? numberOrDigits(node.value, node.source) : node.value;
    } else value = isSeq(node) ? node.items.map((item) => this.read(item)) : this.readMap(node);
    if (node.anchor) this.anchors.set(node.anchor, { value, size: this.size - before });
    return value;
  }

  private follow({ source, range }: Alias.Parsed): unknown {
    const anchor = this.anchors.get(source);
    if (anchor === undefined) {
      throw new SyntaxProblem(`${quote(`*${source}`)} names no anchor above it. If it is text, quote it.`, range[0]);
    }
    this.size += anchor.size;
    if (this.size > MAX_BYTES) throw new SyntaxProblem('With its aliases written out, it is over 5 MB.', range[0]);
    return anchor.value;
  }

  private readMap({ items, range }: YAMLMap.Parsed): object {
    const keys = new Set<string>();
    const own: [string, unknown][] = [];
    let merged: [string, unknown][] = [];
    for (const pair of items) {
      const offset = (pair.key?.range ?? range)[0];
      const key = this.read(pair.key);
      if (typeof key === 'object') throw new SyntaxProblem("A field's name must be text.", offset);
      checkUnique(keys, String(key), offset);
      const value = this.read(pair.value);
      if (key !== '<<') own.push([String(key), value]);
      else {
        // Of several merged mappings, the first wins.
        const bases = [value].flat().reverse();
        if (!bases.every(isRecord)) throw new SyntaxProblem('<< can merge only mappings.', offset);
        merged = bases.flatMap(Object.entries);
      }
    }
    return Object.fromEntries([...merged, ...own]);
  }
}
