import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { afterAll, beforeAll, expect, it } from '@jest/globals';
import ts from 'typescript';
import { KINDS } from '../lib/rules/kinds.js';
import { documentRuleFields } from '../scripts/rule-docs.js';

// These tests read the declarations as the build writes them, which is what users' editors see.
const EXPORTS = JSON.parse(readFileSync('package.json', 'utf8')).exports;
const ENTRY_POINTS = Object.entries(EXPORTS)
  .filter(([, target]) => target.import)
  .map(([path]) => path);

const USAGE = `
import { Sentinel, SentinelResource } from './index.js';
const { rules } = new Sentinel();
rules.load({ degrade: [{ resource: 'a', count: 1, timeWindow: 1, statIntervalMs: 1 }] });
rules.paramFlow.set('a', [{ count: 1, paramFlowItemList: [{ object: 1, count: 2 }] }]);
SentinelResource({ rules: { retry: { backoffMs: 1 } } });
`;

let folder, program, checker;

beforeAll(() => {
  mkdirSync('build', { recursive: true });
  folder = resolve(mkdtempSync('build/declarations-'));
  const tsc = 'node_modules/typescript/bin/tsc -p tsconfig.build.json --emitDeclarationOnly --noCheck --declarationDir';
  execFileSync(process.execPath, [...tsc.split(' '), folder]);
  documentRuleFields(folder, KINDS.values());
  writeFileSync(`${folder}/usage.ts`, USAGE);
  const options = { strict: true, module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, types: ['node'] };
  program = ts.createProgram([...ENTRY_POINTS.map(fileOf), `${folder}/usage.ts`], options);
  checker = program.getTypeChecker();
}, 120_000);

afterAll(() => rmSync(folder, { recursive: true }));

const fileOf = (path) => resolve(folder, EXPORTS[path].import.replace('dist/esm/', '').replace('.js', '.d.ts'));
const isOurs = (node) => resolve(node.getSourceFile().fileName).startsWith(folder);
const targetOf = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
const docOf = (symbol) => ts.displayPartsToString(symbol.getDocumentationComment(checker));
const moduleOf = (path) => checker.getSymbolAtLocation(program.getSourceFile(fileOf(path)));
const exportsOf = (path) => checker.getExportsOfModule(moduleOf(path));
const allExports = () => new Set(ENTRY_POINTS.flatMap(exportsOf).map(targetOf));

function nodesIn(node) {
  return [node, ...node.getChildren().flatMap(nodesIn)];
}

const isErrorName = (symbol, member) => member === 'name' && /(Error|Exception)$/.test(symbol.name);

/** What we declare on a class, its statics included, or on an interface. */
function publicMembersOf(symbol) {
  if (!(symbol.flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface))) return [];
  const statics = symbol.flags & ts.SymbolFlags.Class ? checker.getTypeOfSymbol(symbol).getProperties() : [];
  const isPublic = (node) => !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private);
  return [...statics, ...checker.getDeclaredTypeOfSymbol(symbol).getProperties()].filter(
    ({ name, declarations: [node] = [] }) => node && isOurs(node) && isPublic(node) && !isErrorName(symbol, name),
  );
}

it.each(ENTRY_POINTS)('keeps the exports of %s', async (path) => {
  // The root also has all of /core.
  const inherited = path === '.' ? exportsOf('./core').map(({ name }) => name) : [];
  const namesOf = (isValue) =>
    exportsOf(path)
      .filter((symbol) => Boolean(targetOf(symbol).flags & ts.SymbolFlags.Value) === isValue)
      .map(({ name }) => name)
      .sort();
  const [values, types] = [namesOf(true), namesOf(false)];
  const own = (names) => names.filter((name) => !inherited.includes(name));
  expect(Object.keys(await import(`nestjs-sentinel${path.slice(1)}`)).sort()).toEqual(values);
  expect([...values, ...types]).toEqual(expect.arrayContaining(inherited));
  expect({ values: own(values), types: own(types) }).toMatchSnapshot();
});

it('keeps the public members of its classes', () => {
  const classes = [...allExports()].filter(({ flags }) => flags & ts.SymbolFlags.Class);
  const membersOf = (symbol) => publicMembersOf(symbol).map(({ name }) => name);
  expect(Object.fromEntries(classes.map((it) => [it.name, membersOf(it).sort().join(' ')]))).toMatchSnapshot();
});

it('has declarations that compile without the internal members', () => {
  const errors = program.getSourceFiles().flatMap((file) => (isOurs(file) ? program.getSemanticDiagnostics(file) : []));
  expect(ts.formatDiagnostics(errors, ts.createCompilerHost({}))).toBe('');
}, 60_000);

it('exports each class and interface that a public signature names', () => {
  const exported = allExports();
  const signatures = [...exported].flatMap((it) => [it, ...publicMembersOf(it)]).flatMap((it) => it.declarations);
  const named = signatures
    .flatMap(nodesIn)
    .filter(ts.isTypeReferenceNode)
    .map(({ typeName }) => targetOf(checker.getSymbolAtLocation(typeName)))
    .filter((it) => it.flags & (ts.SymbolFlags.Class | ts.SymbolFlags.Interface) && isOurs(it.declarations[0]));
  expect([...new Set(named)].filter((it) => !exported.has(it)).map(({ name }) => name)).toEqual([]);
});

it('documents each export and each of its members', () => {
  const labelled = [...allExports()].flatMap((symbol) => [
    [symbol.name, symbol],
    ...publicMembersOf(symbol).map((member) => [`${member.declarations[0].parent.name?.text}.${member.name}`, member]),
  ]);
  expect([...new Set(labelled.filter(([, symbol]) => docOf(symbol) === '').map(([label]) => label))]).toEqual([]);
});

it("shows a rule field's meaning, unit and default wherever a rule is written", () => {
  const fields = nodesIn(program.getSourceFile(`${folder}/usage.ts`)).filter(ts.isPropertyAssignment);
  const hover = (name) => {
    const { parent } = fields.find((field) => field.name.text === name);
    const types = checker.getContextualType(parent).getNonNullableType();
    return docOf((types.isUnion() ? types.types : [types]).map((type) => type.getProperty(name)).find(Boolean));
  };
  expect(['statIntervalMs', 'object', 'backoffMs'].map(hover)).toEqual([
    'How far back it looks, in ms. Default 1000.',
    'The value.',
    'The longest first pause, in ms. It doubles with each attempt. Default 100.',
  ]);
});
