import { messageOf, oneLine } from '../kernel/util/text.js';
import { mastersOf, type RedisClient } from './client.js';
import { Script } from './script.js';

/** The commands that the scripts call, each with arguments of a valid number. */
const SCRIPT_COMMANDS = [
  'time',
  'mget K',
  'set K 0',
  'del K',
  'append K 0',
  'getrange K 0 0',
  'setrange K 0 0',
  'pexpire K 0',
  'zadd K 0 0',
  'zcard K',
  'zrank K 0',
  'zrem K 0',
  'zrange K 0 0',
  'zrangebyscore K 0 0',
  'zremrangebyscore K 0 0',
];

const DENIED = new Script(`
local denied = {}
for _, line in ipairs(ARGV) do
  local words = {}
  for word in string.gmatch(line, '%S+') do words[#words + 1] = word == 'K' and KEYS[1] or word end
  if not redis.acl_check_cmd(unpack(words)) then denied[#denied + 1] = '+' .. words[1] end
end
return denied
`);

export function lacksRight(error: unknown): boolean {
  return /can't run this command|ACL failure in script/.test(messageOf(error));
}

/** Redis 7.0 says that a script lacked a right, but not which. */
export async function missingRights(client: RedisClient, key: string): Promise<string> {
  const denied = (await DENIED.run(client, [key], ...SCRIPT_COMMANDS)) as string[];
  return `the Redis user lacks the rights ${denied.join(' ')}`;
}

/** Undefined if no key can be evicted, or if the server will not say. */
export async function evictionWarning(client: RedisClient): Promise<string | undefined> {
  const infos = await Promise.all(mastersOf(client).map((server) => server.info('memory').catch(() => '')));
  const policies = infos.map((info) => /^maxmemory:[1-9]/m.test(info) && /^maxmemory_policy:(\S+)/m.exec(info)?.[1]);
  const policy = policies.find((found) => found && found !== 'noeviction');
  if (!policy) return undefined;
  return (
    `Redis has the maxmemory-policy ${oneLine(policy)}. When it is full, it will drop counts and lock-outs without a ` +
    'word. Use a Redis with noeviction for limits.'
  );
}
