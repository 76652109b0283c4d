import { hash } from 'node:crypto';
import { ANYTHING, BOOLEAN, checkOptions, TEXT } from '../kernel/util/options.js';
import { rulesIn } from '../rules/sources/document.js';
import { checkSize } from '../rules/sources/limits.js';
import {
  DEFAULT_TIMEOUT_MS,
  formatOf,
  type RuleSource,
  SOURCE_OPTIONS,
  type SourceEditor,
  type SourceOptions,
  VersionConflictError,
} from '../rules/sources/source.js';
import { checkClient, type RedisClient, subscribe, whenConnected } from './client.js';
import { Script } from './script.js';
import { Watchdog } from './watchdog.js';

/** What `redisSource` takes. */
export interface RedisSourceOptions extends SourceOptions {
  /** An ioredis client or Cluster. It stays yours to close. */
  client: RedisClient;
  /** The string key that holds the document. Default `'sentinel:rules'`. */
  key?: string;
  /** A message here makes every instance read the key at once. Default: the key's name. */
  channel?: string;
  /** Whether a key that has yet to be written means no rules. Default false: it stops the boot. */
  optional?: boolean;
}

const NO_DOCUMENT = 'none';

/** The version is the text's hash, so a plain SET by another tool changes it too. Java's source reads the message. */
const WRITE = new Script(`
local old = redis.call('GET', KEYS[1])
if (old and redis.sha1hex(old) or '${NO_DOCUMENT}') ~= ARGV[1] and old ~= ARGV[2] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
redis.pcall('PUBLISH', ARGV[3], ARGV[2])
return 1
`);

/** Rules in a Redis key, pushed to every instance. Its `editor` writes them. */
export function redisSource(options: RedisSourceOptions): RuleSource & { readonly editor: SourceEditor } {
  checkClient(options?.client, 'redisSource');
  checkOptions('redisSource', options, {
    ...SOURCE_OPTIONS,
    client: ANYTHING,
    key: TEXT,
    channel: TEXT,
    optional: BOOLEAN,
  });
  const { client, key = 'sentinel:rules', channel = key, optional = false, ...shared } = options;
  const { name = `redis ${key}`, format = formatOf(key), kind, timeoutMs = DEFAULT_TIMEOUT_MS } = shared;
  const watchdog = new Watchdog(timeoutMs);
  const inTime = <T>(reply: Promise<T>): Promise<T> =>
    watchdog.limit(reply, timeoutMs, () => new Error(`Redis gave no answer in ${timeoutMs} ms.`));
  let mayBeMissing = optional;

  return {
    ...shared,
    name,
    format,
    async read() {
      await whenConnected(client);
      const bytes = await client.getBuffer(key);
      if (bytes !== null) mayBeMissing = false;
      // A Redis that comes back empty must not lift every limit.
      else if (!mayBeMissing) throw new Error('the key does not exist. Write it, or give the source optional: true');
      return bytes ?? '{}';
    },
    watch: (changed, signal) =>
      new Promise((_resolve, failed) =>
        subscribe(client, [channel], { heard: changed, subscribed: changed, failed }, signal),
      ),
    editor: {
      async read() {
        await inTime(whenConnected(client));
        const bytes = await inTime(client.getBuffer(key));
        return { text: bytes?.toString(), version: bytes === null ? NO_DOCUMENT : hash('sha1', bytes) };
      },
      async write(text, version) {
        const bytes = Buffer.from(text);
        checkSize(bytes.length);
        await rulesIn(bytes, { format, kind }, name);
        await inTime(whenConnected(client));
        const isWritten = Number(await inTime(WRITE.run(client, [key], version, text, channel))) === 1;
        if (!isWritten) throw new VersionConflictError(name);
        return hash('sha1', bytes);
      },
    },
  };
}
