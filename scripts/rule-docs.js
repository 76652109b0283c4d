// A rule's field is described once, in its schema. This copies that into the declarations, where editors show it.
import { readFileSync, writeFileSync } from 'node:fs';
import ts from 'typescript';
import { globalRegistry } from 'zod/mini';

/** The fields of a schema, seen through its defaults, transforms and lists. */
function shapeOf({ def }) {
  const inner = def.innerType ?? def.in ?? def.element;
  return inner === undefined ? (def.shape ?? {}) : shapeOf(inner);
}

function commentOn(field, path) {
  const description = globalRegistry.get(field)?.description;
  if (description === undefined) throw new Error(`${path} needs a description.`);
  const { data } = field.safeParse(undefined);
  if (data === undefined || Array.isArray(data)) return description;
  return `${description} Default ${typeof data === 'string' ? `'${data}'` : data}.`;
}

/** Pairs of a position in the text and the comment that belongs there. */
function commentsIn(node, schema, path) {
  const field = ts.isPropertySignature(node) ? shapeOf(schema)[node.name.text] : undefined;
  const inner = field === undefined ? path : `${path}.${node.name.text}`;
  const comments = field === undefined ? [] : [[node.getStart(), commentOn(field, inner)]];
  node.forEachChild((child) => void comments.push(...commentsIn(child, field ?? schema, inner)));
  return comments;
}

/** Rewrites each kind's `schema.d.ts` below `folder`. */
export function documentRuleFields(folder, kinds) {
  for (const { name, schema } of kinds) {
    const file = `${folder}/policies/${name.replace(/[A-Z]/g, '-$&').toLowerCase()}/schema.d.ts`;
    let text = readFileSync(file, 'utf8');
    const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
    const comments = source.statements.filter(ts.isVariableStatement).flatMap((node) => commentsIn(node, schema, name));
    for (const [at, comment] of comments.reverse()) text = `${text.slice(0, at)}/** ${comment} */ ${text.slice(at)}`;
    writeFileSync(file, text);
  }
}
