import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { oneLine, quote } from '../../kernel/util/text.js';

export function isTypeScript(path: string): boolean {
  return /\.[cm]?ts$/.test(path);
}

/** In full, unlike `quote`: the end of a long path is what matters. */
export function quotePath(path: string): string {
  return oneLine(JSON.stringify(path));
}

export function pathOf(file: string | URL): string {
  const text = String(file);
  return text.startsWith('file:') ? fileURLToPath(text) : text;
}

/** As in an import, `x.js` stands for `x.ts` until it has been built. */
export function findModule(path: string, fix: string): string {
  const candidates = [...new Set([path, path.replace(/\.([cm]?)js$/, '.$1ts')])];
  const found = candidates.find((candidate) => existsSync(candidate));
  if (found === undefined) throw new Error(`There is no file ${candidates.map(quotePath).join(' or ')}. ${fix}`);
  return found;
}

/** Checks the `file` option, so that a wrong one stops the boot. */
export function findTaskFile(file: string | URL, resource: string): string {
  const fix =
    `Give the thread ${quote(resource)} the full path of a built file, such as ` +
    "new URL('./task.js', import.meta.url) or join(__dirname, 'task.js'). " +
    'A bundler must emit it as an entry of its own.';
  if (!isAbsolute(pathOf(file))) throw new TypeError(`The file ${quote(file)} is not an absolute path. ${fix}`);
  const path = findModule(pathOf(file), fix);
  if (isTypeScript(path)) findTsx(path, 'tsx');
  return path;
}

/** A part of the tsx that the project of a TypeScript file has installed. */
export function findTsx(path: string, entryPoint: string): string {
  try {
    return createRequire(path).resolve(entryPoint);
  } catch (cause) {
    const fix = 'Install it with "npm install --save-dev tsx", or build the file first.';
    throw new Error(`A thread needs tsx to load the TypeScript file ${quotePath(path)}. ${fix}`, { cause });
  }
}
