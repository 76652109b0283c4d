import { Redis } from 'ioredis';
import { Sentinel } from '../../lib/core/index.js';
import { RedisStore } from '../../lib/redis/index.js';

// An instance that takes one slot of the resource 'r', says so, and never gives it back.
const [port, prefix, rules] = process.argv.slice(2);
const cluster = new RedisStore({ client: new Redis(Number(port), '127.0.0.1'), prefix, timeoutMs: 10_000 });
const sentinel = new Sentinel({ cluster, rules: JSON.parse(rules) });
await sentinel.start();
await sentinel.run('r', () => new Promise(() => process.send('holding')));
