import { strictEqual } from 'node:assert';
import type { Redis } from 'ioredis';
import { RateLimiterRedis } from 'rate-limiter-flexible';
import { format, median, ratioTable, table, type Comparison } from '../harness/report.js';
import type { Contender, Suite } from '../harness/suite.js';
import { UNREACHED } from '../support/app.js';
import { connect, join, redisCpuMs, RESOURCE, startRedis } from '../support/fleet.js';
import { addressOf } from '../support/keys.js';

const WARM_UP_MS = 500;
const MEASURE_MS = 1100;
const PEER = 'rate-limiter-flexible';
const OWN = 'nestjs-sentinel';

interface Load {
  way?: 'Unix socket';
  callers: number;
  keys: number;
  durationInSec: number;
  target: Comparison['target'];
}

const ONE_KEY: Load = { callers: 100, keys: 1, durationInSec: 60, target: { timesFaster: 5 } };
const MANY_KEYS: Load = { callers: 100, keys: 10_000, durationInSec: 60, target: { timesFaster: 2 } };
const LONE: Load = { callers: 1, keys: 1, durationInSec: 60, target: { timesAsLong: 1.25 } };

const LOADS: Record<string, Load> = {
  '100 callers, one key': ONE_KEY,
  '100 callers, one key, Unix socket': { ...ONE_KEY, way: 'Unix socket' },
  '100 callers, 10,000 keys': MANY_KEYS,
  '100 callers, 10,000 keys, Unix socket': { ...MANY_KEYS, way: 'Unix socket' },
  'a lone call': LONE,
  'a lone call, Unix socket': { ...LONE, way: 'Unix socket' },
  // The longest history that a window can have: a slot for each millisecond.
  'a lone call, a full window': { ...LONE, durationInSec: 1 },
};

type Decide = (key: string) => Promise<unknown>;
const serve = (): string => 'served';

const limiters: Record<string, (client: Redis, durationInSec: number) => Promise<Decide>> = {
  async [OWN](client, durationInSec) {
    const rule = { resource: RESOURCE, paramIdx: 0, count: UNREACHED, durationInSec, clusterMode: true };
    const sentinel = await join(client, { paramFlow: [rule] });
    return (key) => sentinel.run(RESOURCE, serve, { args: [key] });
  },
  async [PEER](client, duration) {
    const limiter = new RateLimiterRedis({ storeClient: client, points: UNREACHED, duration });
    return (key) => limiter.consume(key).then(serve);
  },
};

function contender(library: string, { way, callers, keys, durationInSec }: Load): Contender {
  return async () => {
    const client = connect(way);
    await client.flushall();
    const decide = await limiters[library](client, durationInSec);
    const names = Array.from({ length: keys }, (_, index) => addressOf(index));
    let calls = 0;
    const load = async (durationMs: number): Promise<void> => {
      let isOver = false;
      setTimeout(() => (isOver = true), durationMs);
      const caller = async (): Promise<void> => {
        while (!isOver) strictEqual(await decide(names[calls++ % keys]), 'served');
      };
      await Promise.all(Array.from({ length: callers }, caller));
    };
    await load(WARM_UP_MS);
    const [callsBefore, cpuBeforeMs, startMs] = [calls, await redisCpuMs(client), performance.now()];
    await load(MEASURE_MS);
    const nsPerCall = (ms: number): number => (ms * 1e6) / (calls - callsBefore);
    const ns = nsPerCall(performance.now() - startMs);
    if ((await client.dbsize()) < keys && durationInSec > 1) throw new Error('Redis has not counted every key');
    return { ns, redisNs: nsPerCall((await redisCpuMs(client)) - cpuBeforeMs) };
  };
}

const contenders = Object.fromEntries(
  Object.entries(LOADS).flatMap(([name, load]) => [OWN, PEER].map((it) => [`${it}, ${name}`, contender(it, load)])),
);
const comparisons = Object.entries(LOADS).map(([name, { target }]) => ({
  subject: `${OWN}, ${name}`,
  against: [`${PEER}, ${name}`],
  target,
}));

export default {
  title: 'A limit a key, counted in Redis on loopback',
  rounds: 3,
  contenders,
  setUp: startRedis,
  report(roundsOf) {
    const rows = Object.keys(contenders).map((name) => {
      const rounds = roundsOf(name);
      return [name, format(1e9 / median(rounds, 'ns')), format(median(rounds, 'redisNs'))];
    });
    const header = ['Contender', 'Decisions a second', "Redis's processor, ns a decision"];
    return [ratioTable(roundsOf, comparisons), table(header, rows)].join('\n\n');
  },
} satisfies Suite;
