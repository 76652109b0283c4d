// What piscina runs on each thread.
import { pathToFileURL } from 'node:url';
import { quote } from '../../kernel/util/text.js';
import { findTsx, isTypeScript, quotePath } from './files.js';
import { pack, type Reply, type Request } from './wire.js';

type Exports = Record<string, unknown>;
type TaskFunction = (...args: unknown[]) => unknown;

// The CommonJS build would turn a plain import() into require(), which cannot load every ES module.
const importModule = new Function('url', 'return import(url)') as (url: string) => Promise<Exports>;
const loaded: TaskFunction[] = [];

// A result that cannot be cloned ends the thread with a DOMException, which would reach the main one as `{}`.
process.on('uncaughtExceptionMonitor', (error) => {
  if (error instanceof DOMException)
    Object.defineProperty(error, 'message', { value: error.message, enumerable: true });
});

async function importFile(path: string): Promise<Exports> {
  const { href } = pathToFileURL(path);
  if (!isTypeScript(path)) return importModule(href);
  // The CommonJS half of this API cannot find its own loader.
  const { tsImport } = await importModule(pathToFileURL(findTsx(path, 'tsx/esm/api').replace(/\.cjs$/, '.mjs')).href);
  return (tsImport as (url: string, parentUrl: string) => Promise<Exports>)(href, href);
}

async function load(path: string, name: string): Promise<TaskFunction> {
  const namespace = await importFile(path);
  // The exports of a CommonJS module are under `default`.
  const all = Object.entries<unknown>({ ...namespace, ...(namespace.default as Exports | undefined) });
  const functions = new Map(all.filter(([, value]) => typeof value === 'function'));
  if (functions.has(name)) return functions.get(name) as TaskFunction;
  const names = [...functions.keys()].map(quote).join(', ');
  const fix = names === '' ? 'Export the function to run.' : `Set the export option to one of ${names}.`;
  throw new TypeError(`${quotePath(path)} exports no function named ${quote(name)}. ${fix}`);
}

export async function serve(request: Request): Promise<Reply> {
  try {
    if (!Array.isArray(request)) return void (loaded[request.id] = await load(request.path, request.name));
    const [id, ...args] = request;
    const task = loaded[id];
    const result = await task(...args);
    return typeof result === 'object' ? [result] : (result as Reply);
  } catch (error) {
    return [undefined, pack(error)];
  }
}
