// https://github.com/piscinajs/piscina/issues/143
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it, jest } from '@jest/globals';
import { build } from 'esbuild';

jest.setTimeout(120_000);

const inRepo = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const tool = (path: string) => inRepo(`node_modules/${path}`);
const manual = readFileSync(inRepo('docs/threads.md'), 'utf8');
const [TASK, SERVICE] = Array.from(manual.matchAll(/```ts\n([^]*?)```/g), ([, code]) => code);
const MAIN = `
import { Sentinel } from 'nestjs-sentinel';
import { InvoicesService } from './invoices.service.js';
const service = new InvoicesService(new Sentinel());
console.log('Booted');
export const invoice = service.invoice(7).then((text) => (console.log(text), text));`;
const SPEC = `
import { invoice } from './main.js';
it('renders', async () => expect(await invoice).toBe('Invoice 7'));`;

const root = mkdtempSync(join(tmpdir(), 'sentinel-toolchains-'));
beforeAll(() => symlinkSync(inRepo('node_modules'), join(root, 'node_modules'), 'junction'));
afterAll(() => rmSync(root, { recursive: true }));

describe.each([
  ['module', 'esm'],
  ['commonjs', 'cjs'],
])("the manual's example, in a project of the type %s", (type, format) => {
  const isEsm = format === 'esm';
  const cwd = join(root, type);
  const installed = join(cwd, 'node_modules/nestjs-sentinel');
  const node = async (...args: string[]) => (await promisify(execFile)(process.execPath, args, { cwd })).stdout;
  const bundle = (options) =>
    build({ absWorkingDir: cwd, bundle: true, platform: 'node', format, packages: 'external', ...options });

  beforeAll(async () => {
    mkdirSync(installed, { recursive: true });
    const files = {
      'package.json': JSON.stringify({
        type,
        jest: {
          extensionsToTreatAsEsm: isEsm ? ['.ts'] : [],
          transform: { '\\.ts$': ['ts-jest', { useESM: isEsm }] },
          moduleNameMapper: { '^(\\..*)\\.js$': ['$1.js', '$1'] },
        },
      }),
      'tsconfig.json': JSON.stringify({
        compilerOptions: { module: 'nodenext', target: 'es2022', isolatedModules: true },
        'ts-node': { transpileOnly: true, experimentalResolver: true },
      }),
      'node_modules/nestjs-sentinel/package.json': JSON.stringify({ type, exports: './index.js' }),
      'invoice.task.ts': TASK,
      'invoices.service.ts': withoutNest(isEsm ? SERVICE : inCommonJs(SERVICE)),
      'main.ts': MAIN,
      'main.spec.ts': SPEC,
    };
    for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
    await bundle({
      entryPoints: {
        index: inRepo('lib/core/index.ts'),
        'sentinel-worker': inRepo('lib/core/threads/sentinel-worker.ts'),
      },
      outdir: installed,
      // As in the package's own CommonJS build.
      ...(!isEsm && { define: { 'import.meta.url': '__filename' }, supported: { 'dynamic-import': false } }),
    });
  });

  it('runs once tsc has built it', async () => {
    await node(tool('typescript/bin/tsc'), '--outDir', 'out', '--noCheck', '--noResolve');
    expect(await node('out/main.js')).toContain('Invoice 7');
  });

  it.each([
    ['tsx', ['--import', 'tsx']],
    ['ts-node', isEsm ? ['--loader', 'ts-node/esm'] : ['--require', 'ts-node/register']],
  ])('runs under %s', async (_, flags) => expect(await node(...flags, 'main.ts')).toContain('Invoice 7'));

  it('runs under jest', async () => {
    const flags = isEsm ? ['--experimental-vm-modules'] : [];
    const report = await node(...flags, tool('jest/bin/jest.js'), '--json', '--silent', '--runInBand', 'spec.ts');
    expect(JSON.parse(report)).toMatchObject({ success: true, numPassedTests: 1 });
  });

  it('runs from a bundle in which the task is an entry', async () => {
    await bundle({ entryPoints: ['main.ts', 'invoice.task.ts'], outdir: 'bundle' });
    expect(await node('bundle/main.js')).toContain('Invoice 7');
  });

  it.each([
    ['lacks the task', { entryPoints: ['main.ts'] }, /broken.invoice\.task\.js".*an entry of its own/],
    [
      'holds the library',
      { entryPoints: ['main.ts', 'invoice.task.ts'], alias: { 'nestjs-sentinel': join(installed, 'index.js') } },
      /broken.sentinel-worker\.js".*Leave nestjs-sentinel out of the bundle/,
    ],
  ])('does not boot from a bundle that %s, and names the path and the fix', async (flaw, options, message) => {
    const outdir = join(flaw, 'broken');
    await bundle({ ...options, outdir });
    const failure = { stdout: '', stderr: expect.stringMatching(message) };
    await expect(node(join(outdir, 'main.js'))).rejects.toMatchObject(failure);
  });
});

/** Takes the path that the example's comment gives. */
function inCommonJs(source: string): string {
  return `import { join } from 'node:path';\n${source.replace(/new URL.*CommonJS: (.*)/, '$1;')}`;
}

/** Nest 12 is an ES module, which jest cannot require, and it has no part in finding the file. */
function withoutNest(source: string): string {
  return source.replace(/.*Injectable.*/g, '');
}
