import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { checkOptions } from '../../kernel/util/options.js';
import { quote } from '../../kernel/util/text.js';
import { checkSize } from './limits.js';
import { formatOf, type RuleSource, SOURCE_OPTIONS, type SourceOptions } from './source.js';

/**
 * Rules in a JSON or YAML file. It is read by its path each time, because a watcher is tied to the file that a rename
 * or a swapped symlink leaves behind.
 */
export function fileSource(path: string | URL, options: SourceOptions = {}): RuleSource {
  checkOptions('fileSource', options, SOURCE_OPTIONS);
  if (!path) throw new TypeError(`fileSource needs the path of a file, but got ${quote(path)}.`);
  const given = typeof path === 'string' ? path : fileURLToPath(path);
  const file = resolve(given);
  return {
    ...options,
    name: options.name ?? given,
    format: options.format ?? formatOf(file),
    intervalMs: options.intervalMs ?? 1000,
    mayBePartial: true,
    async read(signal) {
      const stats = await stat(file);
      // Opening a pipe would block one of Node's few file threads for good.
      if (!stats.isFile()) throw new Error('it is not a regular file');
      checkSize(stats.size);
      return readFile(file, { signal });
    },
  };
}
