import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { describeWith } from '../support/programs.js';
import { connect, instance, suiteServer } from '../support/redis.js';
import { tellTime, timeArguments, withManualTime } from '../support/script-clock.js';

// Recorded from the commit that it names: the keys that it wrote, its script, and what it sent for one call. Never edit
// it, since users have such data.
const V1 = JSON.parse(readFileSync('test/redis/format-v1.json', 'utf8'));
const CALL = { args: ['x'], origin: 'shop' };

describeWith('redis-server', 'the format v1', () => {
  const server = suiteServer();

  async function upgraded() {
    const client = connect(server);
    await client.flushall();
    for (const [key, value] of Object.entries(V1.keys)) await client.set(key, Buffer.from(value, 'base64'));
    const time = { now: V1.writtenAt };
    await tellTime(client, () => time.now);
    const callOldRelease = async (resource) => {
      const { key, batch } = V1.oneCall[resource];
      const reply = await client.eval(
        withManualTime(V1.script.join('\n')),
        1,
        key,
        1e15,
        batch,
        ...timeArguments(time.now),
      );
      // It has no answers for a call that is granted at once.
      return Object.keys(JSON.parse(reply)[2]).length === 0;
    };
    return { ...(await instance(client, V1.rules)), time, callOldRelease };
  }

  test.each([
    ['sliding', 6],
    ['busy', 10],
    ['fixed', 6],
    ['token', 6],
    ['leaky', 0],
    ['when', 6],
    ['GET /{id}', 6],
    ['pattern.one', 6],
    ['keyed', 6],
  ])('what was counted for %s is honoured', async (resource, left) => {
    const { flood } = await upgraded();

    expect(await flood(resource, 20, CALL)).toBe(left);
  });

  test('a lock-out holds after its window has passed', async () => {
    const { call, time } = await upgraded();

    time.now += 60_000;

    expect((await call('locked', CALL)).retryAfterMs).toBeGreaterThan(500_000);
  });

  test.each([
    ['sliding', 6],
    ['busy', 10],
    ['token', 6],
    ['keyed', 6],
  ])('in a deploy, both releases count %s together', async (resource, left) => {
    const { flood, time, callOldRelease } = await upgraded();

    let passed = 0;
    for (let round = 0; round < 12; round++, time.now += 20) {
      passed += Number(await callOldRelease(resource)) + (await flood(resource, 1, CALL));
    }

    expect(passed).toBe(left);
  });
});
