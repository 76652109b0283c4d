import { randomUUID } from 'node:crypto';
import { expect, it } from '@jest/globals';
import { BullModule, getQueueToken, Processor, WorkerHost } from '@nestjs/bullmq';
import { NestFactory } from '@nestjs/core';
import { Sentinel, SentinelModule, SentinelResource } from 'nestjs-sentinel';
import { describeWith } from '../support/programs.js';
import { HOST, suiteServer } from '../support/redis.js';
import { afterTest, eventually, ids } from './harness.js';

describeWith('redis-server', 'a BullMQ processor', () => {
  const redis = suiteServer();

  async function start(rules, name = randomUUID()) {
    const handled: number[] = [];
    @Processor(name)
    class Mails extends WorkerHost {
      @SentinelResource({ value: 'mail', rules })
      async process(job) {
        handled.push(job.data.id);
      }
    }
    const imports = [
      BullModule.forRoot({ connection: { host: HOST, port: redis.port } }),
      BullModule.registerQueue({ name }),
      SentinelModule.forRoot(),
    ];
    const app = await NestFactory.createApplicationContext(
      { module: class {}, imports, providers: [Mails] },
      { logger: false },
    );
    afterTest(() => app.close());
    const queue = app.get(getQueueToken(name));
    const add = (all) => queue.addBulk(all.map((data) => ({ name: 'mail', data })));
    return { queue, handled, add, sentinel: app.get(Sentinel) };
  }

  it('postpones a refused job by the right delay, with no attempt used and no worker held', async () => {
    const { queue, handled, add } = await start({
      paramFlow: { paramIdx: 0, paramPath: 'data.user', count: 1, durationInSec: 3600 },
    });

    await add([...'aab'].map((user, id) => ({ id, user })));

    await eventually(() => handled.length === 2);
    const [postponed] = await queue.getDelayed();
    expect(handled).toEqual([0, 2]);
    expect(postponed).toMatchObject({ data: { id: 1 }, attemptsMade: 0 });
    expect(postponed.delay).toBeGreaterThan(3_590_000);
  });

  it("spreads a backlog over a rate's future, and handles each job once", async () => {
    const { queue, handled, add, sentinel } = await start({ flow: { count: 20, statIntervalMs: 200 } });

    await add(ids(200).map((id) => ({ id })));

    await eventually(() => handled.length === 200);
    expect(handled.toSorted((a, b) => a - b)).toEqual(ids(200));
    expect(await queue.getFailedCount()).toBe(0);
    // Postponed together, they would be refused 900 times.
    expect(sentinel.stats('mail').blocked).toBeLessThan(450);
  });
});
