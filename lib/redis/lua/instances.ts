import { Script } from '../script.js';

// KEYS[1] is the sorted set of instances, each scored with the time at which it counts as gone.
// KEYS[2] is this instance's report.
const DROP_GONE = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
local function announce(count) redis.pcall('PUBLISH', ARGV[2], '{"type":"instances","count":' .. count .. '}') end
`;

/** ARGV: the instance, the channel, its life in milliseconds, its report or ''. Gives the number of instances. */
export const HEARTBEAT = new Script(`${DROP_GONE}
local isNew = redis.call('ZADD', KEYS[1], now + ARGV[3], ARGV[1]) == 1
redis.call('PEXPIRE', KEYS[1], ARGV[3])
if ARGV[4] == '' then redis.call('DEL', KEYS[2]) else redis.call('SET', KEYS[2], ARGV[4], 'PX', ARGV[3]) end
local count = redis.call('ZCARD', KEYS[1])
if isNew then announce(count) end
return count
`);

/** ARGV: the instance and the channel. */
export const LEAVE = new Script(`${DROP_GONE}
redis.call('DEL', KEYS[2])
if redis.call('ZREM', KEYS[1], ARGV[1]) == 1 then announce(redis.call('ZCARD', KEYS[1])) end
`);
