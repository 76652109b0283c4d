import { hash } from 'node:crypto';
import type { RedisClient } from './client.js';

/** A Lua script. It is not defined on the client, which is the user's and stays as it is. */
export class Script {
  private readonly sha: string;

  constructor(readonly source: string) {
    this.sha = hash('sha1', source);
  }

  run(client: RedisClient, keys: readonly string[], ...args: (string | number)[]): Promise<unknown> {
    const all = [...keys, ...args];
    return client.evalsha(this.sha, keys.length, ...all).catch((error: Error) => {
      if (!error.message.startsWith('NOSCRIPT')) throw error;
      return client.eval(this.source, keys.length, ...all);
    });
  }
}
