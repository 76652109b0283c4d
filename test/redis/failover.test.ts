import { expect, jest, test } from '@jest/globals';
import { describeWith } from '../support/programs.js';
import { afterTest, eventually, fleet, shared, sharedPerKey } from '../support/redis.js';
import { ownCluster, ownWatchedPair, redisCli } from '../support/redis-setups.js';

jest.setTimeout(60_000);

const RULES = { flow: [shared(10)] };
const BRISK = { timeoutMs: 500 };

describeWith('redis-server', 'a Redis whose servers change', () => {
  /** Two instances have used 4 of 10, and the replica knows it. */
  async function busyFleet(setup, master) {
    const all = await fleet(setup, 2, RULES, BRISK);
    await all[0].flood('r', 4);
    await eventually(async () => (await master.admin.call('SET', '{r}', '', 'PX', 1)) && master.admin.wait(1, 100));
    return all;
  }

  /** Calls that cost nothing make each instance notice. */
  const areSharing = (all) =>
    eventually(async () => {
      await Promise.all(all.map(({ call }) => call('r', { count: 0 })));
      return all.every(({ status, logs }) => status().store === 'up' && logs.at(-1)?.includes('is up'));
    });

  test('under Redis Sentinel, sharing resumes on the replica while the master stays frozen', async () => {
    const pair = await ownWatchedPair();
    const [a, b] = await busyFleet(pair, pair.master);

    pair.master.freeze();
    await areSharing([a, b]);

    expect([await a.flood('r', 5), await b.flood('r', 5)]).toEqual([5, 1]);
    expect(await pair.replica.admin.info('replication')).toContain('role:master');
  });

  test('in a Cluster, sharing resumes on the replica while the master stays frozen', async () => {
    const cluster = await ownCluster(1);
    const master = await cluster.ownerOf('r');
    const [a, b] = await busyFleet(cluster, master);

    master.freeze();
    await areSharing([a, b]);

    expect([await a.flood('r', 5), await b.flood('r', 5)]).toEqual([5, 1]);
  });

  test("a frozen node leaves the other nodes' resources shared, and is charged for its own afterwards", async () => {
    const cluster = await ownCluster();
    const names = [...'abcdefgh'];
    const owners = await Promise.all(names.map((name) => cluster.ownerOf(name)));
    const registry = await cluster.ownerOf('instances');
    const frozen = owners.find((owner) => owner !== registry);
    const [lost, kept] = [names[owners.indexOf(frozen)], names[owners.indexOf(registry)]];
    const [a, b] = await fleet(cluster, 2, { flow: names.map((resource) => shared(10, { resource })) }, BRISK);
    await a.call(lost, { count: 0 });

    frozen.freeze();
    afterTest(() => frozen.thaw());
    expect(await a.flood(lost, 20)).toBe(5);
    await eventually(() => a.status().store === 'down');
    expect([await a.flood(kept, 8), await b.flood(kept, 8)]).toEqual([8, 2]);

    frozen.thaw();
    await eventually(() => a.status().store === 'up');
    await a.call(lost, { count: 0 });
    expect(await b.flood(lost, 20)).toBe(5);
    expect(a.logs).toEqual([expect.stringContaining('on one of its servers'), expect.stringContaining('is up')]);
  });

  test('a slot moves under traffic, and no call passes over its limit', async () => {
    const cluster = await ownCluster();
    const [from, to] = cluster.nodes;
    let resource = 'login';
    // `reshard` takes a node's first slots.
    for (let index = 0; (await from.admin.cluster('KEYSLOT', resource)) > 20; index++) resource = `login${index}`;
    const [a] = await fleet(cluster, 1, { paramFlow: [sharedPerKey(1, { resource })] });
    await Promise.all(Array.from({ length: 2000 }, (_, key) => a.call(resource, { args: [key] })));
    const [fromId, toId] = await Promise.all([from, to].map(({ admin }) => admin.cluster('MYID')));

    let [hasMoved, calls, passed] = [false, 0, 0];
    const route = ['--cluster-from', fromId, '--cluster-to', toId, '--cluster-slots', 21, '--cluster-yes'];
    const moving = redisCli('--cluster', 'reshard', from.address, ...route).finally(() => (hasMoved = true));
    while (!hasMoved) passed += await a.flood(resource, 1, { args: [calls++ % 2000] });
    await moving;

    expect([passed, a.logs]).toEqual([0, []]);
    expect(await to.admin.keys(`${a.prefix}:v1:count:*`)).toHaveLength(2000);
    expect(await redisCli('--cluster', 'check', from.address)).not.toContain('slots are open');
  });
});
