import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import Bottleneck from 'bottleneck';
import { format, median, ratioTable, table } from '../harness/report.js';
import type { Contender, Suite } from '../harness/suite.js';
import { connect, join, RESOURCE, startRedis } from '../support/fleet.js';

const INSTANCES = 4;
const CALLERS_EACH = 10;
const SLOTS = 5;
const WARM_UP_MS = 500;
const MEASURE_MS = 2000;
const OWN = 'nestjs-sentinel';
const PEER = 'bottleneck';
const BODY_MS: Record<string, number> = { 'instant calls': 0, 'calls of 50 ms': 50 };

type Run = (body: () => Promise<void>) => Promise<void>;

const instances: Record<string, (fleet: string) => Promise<Run>> = {
  async [OWN](fleet) {
    const rule = { resource: RESOURCE, maxConcurrent: SLOTS, maxWaitMs: 60_000, clusterMode: true };
    const sentinel = await join(connect(), { bulkhead: [{ ...rule, type: 'queue' }] }, fleet);
    return (body) => sentinel.run(RESOURCE, body);
  },
  async [PEER](fleet) {
    const connection = new Bottleneck.IORedisConnection({ client: connect() });
    const limiter = new Bottleneck({ id: fleet, maxConcurrent: SLOTS, connection });
    await limiter.ready();
    return (body) => limiter.schedule(body);
  },
};

function contender(library: string, bodyMs: number): Contender {
  return async () => {
    const fleet = randomUUID();
    const runs: Run[] = [];
    while (runs.length < INSTANCES) runs.push(await instances[library](fleet));
    const tally = { calls: 0, running: 0, most: 0, busyMs: 0, isOver: false };
    const body = async (): Promise<void> => {
      const startMs = performance.now();
      tally.most = Math.max(tally.most, ++tally.running);
      if (bodyMs > 0) await sleep(bodyMs);
      tally.running--;
      tally.calls++;
      tally.busyMs += performance.now() - startMs;
    };
    const caller = async (run: Run): Promise<void> => {
      while (!tally.isOver) await run(body);
    };
    const callers = runs.flatMap((run) => Array.from({ length: CALLERS_EACH }, () => caller(run)));
    await sleep(WARM_UP_MS);
    const [before, startMs] = [{ ...tally }, performance.now()];
    await Promise.race([sleep(MEASURE_MS), ...callers]);
    tally.isOver = true;
    const elapsedMs = performance.now() - startMs;
    const busy = (tally.busyMs - before.busyMs) / (elapsedMs * SLOTS);
    return { ns: (elapsedMs * 1e6) / (tally.calls - before.calls), busy, most: tally.most };
  };
}

const contenders = Object.fromEntries(
  Object.entries(BODY_MS).flatMap(([name, ms]) => [OWN, PEER].map((it) => [`${it}, ${name}`, contender(it, ms)])),
);

export default {
  title: 'Five slots that four instances share through Redis',
  rounds: 3,
  contenders,
  setUp: startRedis,
  report(roundsOf) {
    const rows = Object.keys(contenders).map((name) => {
      const rounds = roundsOf(name);
      const most = Math.max(...rounds.map((round) => round.most));
      return [name, format(1e9 / median(rounds, 'ns')), `${Math.round(100 * median(rounds, 'busy'))}%`, `${most}`];
    });
    const comparison = {
      subject: `${OWN}, instant calls`,
      against: [`${PEER}, instant calls`],
      target: { timesFaster: 2 },
    };
    const header = ['Contender', 'Calls a second', 'Slots busy', 'Most at once'];
    return [ratioTable(roundsOf, [comparison]), table(header, rows)].join('\n\n');
  },
} satisfies Suite;
