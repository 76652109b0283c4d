import { expect, test } from '@jest/globals';
import { deferred } from '../support/engine.js';
import { describeWith } from '../support/programs.js';
import { connect, eventually, fleet, instance, ownServer, suiteServer } from '../support/redis.js';

const RULES = {
  degrade: [{ resource: 'r', grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 60, clusterMode: true }],
};

const stateOf = ({ events }) => events.findLast(({ type }) => type === 'breaker')?.to ?? 'closed';
const areAll = (state: string, all) => eventually(() => all.every((it) => stateOf(it) === state));
const fail = ({ sentinel }) => sentinel.run('r', () => Promise.reject(new Error('down'))).catch(() => {});

describeWith('redis-server', 'a breaker across a fleet', () => {
  const server = suiteServer();

  async function openFleet(on = server, store = {}) {
    const all = await fleet(on, 3, RULES, store);
    await fail(all[0]);
    await areAll('open', all);
    return all;
  }

  /** Lets the breakers' time pass, and makes five calls on each instance. Those that start wait for `answer`. */
  async function probe(all) {
    const answer = deferred();
    let [started, refused] = [0, 0];
    for (const { clock, sentinel } of all) {
      clock.advance(60_000);
      for (let call = 0; call < 5; call++) {
        sentinel.run('r', () => (started++, answer.promise), { blockHandler: () => refused++ }).catch(() => {});
      }
    }
    await eventually(() => started + refused === 5 * all.length);
    return { started, answer };
  }

  test('it opens on all instances, and on one that starts later', async () => {
    const [a, b] = await openFleet();

    const late = await instance(connect(server), RULES, { prefix: a.prefix });

    expect([(await b.call('r')).kind, (await late.call('r')).kind]).toEqual(['degrade', 'degrade']);
    expect(b.logs).toEqual([expect.stringContaining('it has opened on another instance')]);
  });

  test('the fleet sends one probe, whose success closes every breaker', async () => {
    const all = await openFleet();

    const { started, answer } = await probe(all);
    answer.resolve();
    await areAll('closed', all);

    expect([started, await all[2].flood('r', 5)]).toEqual([1, 5]);
  });

  test('a probe that fails keeps every breaker open for another while', async () => {
    const all = await openFleet();

    const { answer } = await probe(all);
    answer.reject(new Error('still down'));

    for (const { refusal } of all) await eventually(() => refusal('r').retryAfterMs > 50_000);
    expect(all.map(stateOf)).toEqual(['open', 'open', 'open']);
  });

  test('a forced state reaches every instance, later ones too, and so does its release', async () => {
    const [a, b] = await fleet(server, 2, RULES);

    a.sentinel.rules.degrade.force('r', 'open');
    await areAll('open', [b]);
    const late = await instance(connect(server), RULES, { prefix: a.prefix });
    late.clock.advance(600_000);
    expect((await late.call('r')).kind).toBe('degrade');

    b.sentinel.rules.degrade.release('r');
    await areAll('closed', [a, b, late]);
  });

  test('without Redis, each instance probes for itself', async () => {
    const own = await ownServer();
    const all = await openFleet(own, { timeoutMs: 500 });

    await own.stop();
    await eventually(() => all.every(({ status }) => status().store === 'down'));

    expect((await probe(all)).started).toBe(3);
  });
});
