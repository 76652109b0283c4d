import { expect } from '@jest/globals';
import { DECIDE } from '../../lib/redis/lua/decide.js';

/** A script that decides, with its time taken from its last two arguments, and with keys that outlast the test. */
export function withManualTime(source: string): string {
  const changes = [
    ["call('TIME')", '{ ARGV[3], ARGV[4] }'],
    ['1e13) + 1000)', '1e13) + 1e6)'],
  ];
  for (const [old] of changes) expect(source).toContain(old);
  return changes.reduce((text, [old, fresh]) => text.replace(old, fresh), source);
}

export const timeArguments = (now: number) => [Math.floor(now / 1000), (now % 1000) * 1000];

/** Makes the store on this client decide at `now()`. Gives the replies that are under way. */
export async function tellTime(client, now: () => number) {
  const sha = await client.script('LOAD', withManualTime(DECIDE.source));
  const evalsha = client.evalsha.bind(client);
  const pending = new Set();
  client.evalsha = (own, keyCount, ...args) => {
    if (!args[0].includes(':count:')) return evalsha(own, keyCount, ...args);
    const reply = evalsha(sha, keyCount, ...args.slice(0, keyCount), 1e15, args.at(-1), ...timeArguments(now()));
    pending.add(reply);
    return reply.finally(() => pending.delete(reply));
  };
  return pending;
}
