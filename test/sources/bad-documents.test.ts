import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { afterAll, expect, it } from '@jest/globals';
import { buildSync } from 'esbuild';
import { fixed, started } from './harness.js';

const folder = resolve(mkdtempSync('node_modules/.core-'));
afterAll(() => rmSync(folder, { recursive: true }));

function bundledCore(): string {
  const outfile = `${folder}/core.cjs`;
  buildSync({
    entryPoints: ['lib/core/index.ts'],
    outfile,
    bundle: true,
    platform: 'node',
    packages: 'external',
    logLevel: 'error',
  });
  return outfile;
}

const SECRET = 'sk_live_FAKE1234567890';
const withItems = (items: string) =>
  `{"paramFlow":[{"resource":"r","paramIdx":0,"count":1,"paramFlowItemList":${items}}]}`;

it.each([
  ['json', withItems(`{"${SECRET}":100}`)],
  ['json', withItems(`[{"${SECRET}":100}]`)],
  ['json', withItems(`["${SECRET}"]`)],
  ['json', withItems(`[{"object":${SECRET},"count":1}]`)],
  ['json', withItems(`{"${SECRET}":1,"${SECRET}":2}`)],
  ['yaml', withItems(`[{"object": *${SECRET} }]`)],
  ['yaml', withItems(`[{"object": !${SECRET} x}]`)],
])('keeps a key out of the message about the %s %s', async (format, text) => {
  const error = await started(fixed(text, { format })).catch((thrown) => thrown);

  expect(error.message).toContain('Invalid rules');
  expect(error.message).not.toContain(SECRET);
});

it.each([
  ['json', `'${withItems("[' + '{},'.repeat(1.5e6) + ']")}'`],
  ['json', `'${withItems(`[' + '{"value":1,"limit":2},'.repeat(5e4) + ']`)}'`],
  ['yaml', `'flow: [' + 'a,'.repeat(2.5e6) + ']'`],
])('refuses a large, bad %s document within a small heap: %#', (format, text) => {
  const program = `
    const { Sentinel } = require(${JSON.stringify(bundledCore())});
    const source = { name: 'large', format: '${format}', read: async () => ${text} };
    new Sentinel({ sources: [source] }).start().catch((error) => console.log(error.name));`;

  const output = execFileSync(process.execPath, ['--max-old-space-size=200', '-e', program], { encoding: 'utf8' });

  expect(output).toBe('RuleValidationError\n');
});
