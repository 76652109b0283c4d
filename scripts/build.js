// Plain JavaScript, because it runs before anything is compiled.
import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import commonjs from '@rollup/plugin-commonjs';
import { nodeResolve } from '@rollup/plugin-node-resolve';
import { rollup } from 'rollup';
import { documentRuleFields } from './rule-docs.js';

const COMPILED = 'build/lib';
/** What every app would otherwise have to find, and read file by file, as it starts. */
const BUNDLED = ['zod', 'ipaddr.js', 'fastest-levenshtein', 're2js', 'redos-detector'];
const manifest = JSON.parse(readFileSync('package.json', 'utf8'));

function compile() {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const { status } = spawnSync(process.execPath, [tsc, '-p', 'tsconfig.build.json'], { stdio: 'inherit' });
  if (status !== 0) process.exit(1);
}

async function finishDeclarations() {
  const { KINDS } = await import(`../${COMPILED}/rules/kinds.js`);
  documentRuleFields('dist/esm', KINDS.values());
  cpSync('dist/esm', 'dist/cjs', { recursive: true });
  writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
}

/** The dashboard's page goes into its module as text, so that no file has to be found at run time. */
async function embedPage() {
  const page = await import('../lib/dashboard/page-bundle.js');
  const constants = Object.entries(page).map(([name, text]) => `export const ${name} = ${JSON.stringify(text)};\n`);
  writeFileSync(`${COMPILED}/dashboard/page-bundle.js`, constants.join(''));
}

/** A few files load several times faster than a few hundred. */
async function bundle() {
  const entries = Object.values(manifest.exports).flatMap(
    (target) => target.import?.slice('./dist/esm/'.length, -3) ?? [],
  );
  const bundled = await rollup({
    input: {
      ...Object.fromEntries(entries.map((name) => [name, `${COMPILED}/${name}.js`])),
      'sentinel-worker': `${COMPILED}/core/threads/sentinel-worker.js`,
    },
    external: (id) => !/^(\.|\/|\0|[A-Z]:|build\/)/.test(id) && !BUNDLED.includes(id.split('/')[0]),
    plugins: [nodeResolve(), commonjs()],
    treeshake: { moduleSideEffects: (id, isExternal) => !isExternal || id === 'reflect-metadata' },
    onLog(level, log, print) {
      // TypeScript's decorator helpers test for a top-level `this`.
      if (log.code === 'THIS_IS_UNDEFINED' || `${log.id} ${log.ids}`.includes('node_modules')) return;
      print(log.code === 'CIRCULAR_DEPENDENCY' ? 'error' : level, log);
    },
  });
  await bundled.write({ dir: 'dist/esm', format: 'es', hoistTransitiveImports: false });
  // Jest cannot run import() in CommonJS without a flag.
  await bundled.write({ dir: 'dist/cjs', format: 'cjs', dynamicImportInCjs: false, interop: 'auto' });
  for (const name of [...BUNDLED, 'preact', 'uplot']) {
    const licence = readdirSync(`node_modules/${name}`).find((file) => file.startsWith('LICENSE'));
    cpSync(`node_modules/${name}/${licence}`, `dist/${name}.LICENSE`);
  }
}

async function writeRuleSchema() {
  const { rulesJsonSchema } = await import(`../${COMPILED}/rules/sources/json-schema.js`);
  writeFileSync('dist/rules.schema.json', `${JSON.stringify(rulesJsonSchema())}\n`);
}

for (const folder of ['dist', COMPILED]) rmSync(folder, { recursive: true, force: true });
compile();
await finishDeclarations();
await embedPage();
await bundle();
await writeRuleSchema();
