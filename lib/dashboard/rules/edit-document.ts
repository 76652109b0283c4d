import { quote } from '../../kernel/util/text.js';
import type { RuleSource } from '../../rules/sources/source.js';
import { ApiError } from '../api-error.js';
import type { Edit } from './store.js';

type Path = (string | number)[];

interface Editable {
  value: unknown;
  /** The text with `value` at `path`, or without what was there. */
  set(path: Path, value: unknown): string;
}

async function openJson(text: string): Promise<Editable> {
  const { applyEdits, format, modify, parse } = await import('jsonc-parser');
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  // The library leaves a stray character when it removes the last item of a list that has no line breaks.
  const formatted = applyEdits(text, format(text, undefined, formattingOptions));
  return {
    value: parse(formatted),
    set: (path, value) => applyEdits(formatted, modify(formatted, path, value, { formattingOptions })),
  };
}

async function openYaml(text: string): Promise<Editable> {
  const document = (await import('yaml')).parseDocument(text, { intAsBigInt: true });
  return {
    value: document.toJS({ maxAliasCount: -1 }),
    set(path, value) {
      if (value === undefined) document.deleteIn(path);
      else document.setIn(path, document.createNode(value));
      return document.toString();
    },
  };
}

/** Changes one rule in a valid document that has `count` of its kind, and keeps the rest, comments included. */
export async function editDocument(
  text: string,
  source: RuleSource,
  kind: string,
  count: number,
  edit: Edit,
): Promise<string> {
  const open = source.format === 'yaml' ? openYaml : openJson;
  let document = await open(text.replace(/^\ufeff/, ''));
  if (Array.isArray(document.value) && source.kind === undefined) document = await open('{}');
  const isBare = Array.isArray(document.value);
  if (isBare && source.kind !== kind) throw new ApiError(400, `${quote(source.name)} holds ${source.kind} rules only.`);
  const written = edit.rule?.written;
  try {
    if (isBare) return document.set([edit.index], written);
    return count === 0 ? document.set([kind], [written]) : document.set([kind, edit.index], written);
  } catch {
    throw new ApiError(409, `This rule is tied to others in ${quote(source.name)} by a YAML alias. Edit it there.`);
  }
}
