import { expect, it, jest } from '@jest/globals';
import { BROKERS } from '../../bench/support/brokers.js';
import { deferred } from '../support/engine.js';
import { eventually, ids, suiteBroker } from './harness.js';

jest.setTimeout(60_000);

const fiveASecond = { rules: { flow: { count: 5 } } };
const twoAnHour = { paramFlow: { paramPath: 'body.user', count: 2, durationInSec: 3600 } };
const BY_USER = [...'aaabb'].map((user, id) => ({ id, user }));
const breaker = { grade: 'error-count', count: 0, minRequestAmount: 1, timeWindow: 30 };

/** What a consumer does on every broker. Returns what opens a topic. */
export function behavesAsAConsumer(name: string) {
  const { keeps } = BROKERS[name];
  const openTopic = suiteBroker(name);

  it('works through a backlog at the limit, in order', async () => {
    const { consume, emit, handled } = openTopic();
    const { clock, stats, errors, warnings } = await consume({ route: fiveASecond });

    await emit(20);

    for (const count of [5, 10, 15]) {
      await eventually(() => handled.length === count && stats().queued > 0);
      clock.advance(1000);
    }
    await eventually(() => handled.length === 20);
    expect(handled).toEqual(ids(20));
    expect(stats()).toMatchObject({ passed: 20, blocked: 0, dropped: 0, queued: 0 });
    expect([...errors, ...warnings]).toEqual([]);
  });

  it('waits for a slot of a full bulkhead', async () => {
    const { consume, emit, handled } = openTopic();
    const { sentinel, resource, stats } = await consume({ route: { rules: { bulkhead: { maxConcurrent: 1 } } } });
    const slot = sentinel.entry(resource);
    await emit(10);
    await eventually(() => stats().queued > 0);

    slot.exit();

    await eventually(() => handled.length === 10);
    expect(handled).toEqual(ids(10));
  });

  it('waits for an open breaker', async () => {
    const { consume, emit, started, handled } = openTopic();
    const { sentinel, resource, clock, stats } = await consume({ route: { rules: { degrade: breaker } } });
    sentinel.entry(resource).exit(new Error('down'));
    await emit(10);
    await eventually(() => stats().queued > 0);
    const startedWhileOpen = started.length;

    clock.advance(30_000);

    await eventually(() => handled.length === 10);
    expect({ startedWhileOpen, started }).toEqual({ startedWhileOpen: 0, started: ids(10) });
  });

  it('loses nothing and repeats nothing in a restart', async () => {
    const { consume, emit, started, handled } = openTopic();
    const first = await consume({ route: fiveASecond });
    await emit(40);
    await eventually(() => handled.length === 5 && first.stats().queued === (name === 'Kafka' ? 1 : 35));

    await first.close();
    const handledBeforeRestart = handled.length;
    await consume();

    await eventually(() => handled.length >= 40);
    expect(handledBeforeRestart).toBe(keeps ? 5 : 40);
    expect(started.toSorted((a, b) => a - b)).toEqual(ids(40));
  });

  it("drops a key's events over its limit if told to, and goes on with the others", async () => {
    const { consume, emit, handled, dropped } = openTopic();
    const { stats, warnings } = await consume({ route: { rules: twoAnHour, whenKeyLimited: 'drop' } });

    await emit(BY_USER);

    await eventually(() => handled.length === 4 && dropped.length === 1);
    expect({ handled, dropped }).toEqual({ handled: [0, 1, 3, 4], dropped: [2] });
    expect(stats()).toMatchObject({ blocked: 1, dropped: 1 });
    expect(warnings).toEqual([expect.stringContaining('Dropped an event')]);
  });

  it('hands them to a function if told to, once', async () => {
    const { consume, emit, handled } = openTopic();
    const diverted = [];
    function whenKeyLimited(error, event) {
      diverted.push({ id: event.id, retryAfterMs: error.retryAfterMs, hasController: 'ledger' in this });
    }
    const { close } = await consume({ route: { rules: twoAnHour, whenKeyLimited } });

    await emit(BY_USER);
    await eventually(() => handled.length === 4);
    await close();
    await consume();
    await emit([{ id: 5 }]);

    await eventually(() => handled.includes(5));
    expect(diverted).toEqual([{ id: 2, retryAfterMs: 3_600_000, hasController: true }]);
    expect(handled).toEqual([0, 1, 3, 4, 5]);
  });

  it('lets a handler that has timed out finish, and runs it once', async () => {
    const { consume, emit, started, handled } = openTopic();
    const slow = deferred();
    const route = { rules: { timeout: { timeoutMs: 50 } } };
    const { clock, stats } = await consume({ route, work: ({ id }) => id === 0 && slow.promise });
    await emit(1);
    await eventually(() => started.length === 1);

    clock.advance(100);
    slow.resolve();
    await emit([{ id: 1 }]);

    await eventually(() => handled.length === 2);
    expect(started).toEqual([0, 1]);
    expect(stats()).toMatchObject({ failed: 1, dropped: 0 });
  });

  it('gives up an event that always fails by its timeout, and goes on', async () => {
    const { consume, emit, started, handled, dropped } = openTopic();
    const work = ({ id, signal }) =>
      id === 0 && new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
    const { clock } = await consume({ route: { rules: { timeout: { timeoutMs: 50 } } }, work });
    await emit(1);

    await eventually(() => (clock.advance(1000), dropped.length === 1));
    await emit([{ id: 1 }]);

    await eventually(() => handled.length === 1);
    expect(started).toEqual(keeps ? [0, 0, 0, 1] : [0, 1]);
  });

  it(`${keeps ? 'runs again' : 'reports'} an event whose service is refused`, async () => {
    const { consume, emit, handled, dropped } = openTopic();
    const rules = { degrade: [{ ...breaker, resource: 'ledger' }] };
    const server = { nackOnInternalError: true };
    const { sentinel, clock, stats } = await consume({ rules, server, work: ({ ledger }) => ledger.write() });
    sentinel.entry('ledger').exit(new Error('down'));
    await emit(3);
    await eventually(() => stats().queued > 0 || dropped.length === 3);

    await eventually(() => (clock.advance(30_000), handled.length + dropped.length === 3));

    expect({ handled: handled.toSorted(), dropped }).toEqual(
      keeps ? { handled: ids(3), dropped: [] } : { handled: [], dropped: ids(3) },
    );
  });

  it(`${keeps ? 'loses nothing' : 'reports what it loses'} past maxWaiting`, async () => {
    const { consume, emit, handled, dropped } = openTopic();
    const { clock, stats, errors } = await consume({ route: fiveASecond, events: { maxWaiting: 3 } });
    await emit(10);
    await eventually(() => handled.length === 5 && stats().queued > 0 && (keeps || dropped.length === 2));

    clock.advance(1000);

    await eventually(() => handled.length + dropped.length === 10);
    expect(dropped).toEqual(keeps ? [] : [8, 9]);
    expect(errors).toEqual(keeps ? [] : [expect.stringContaining('all that events.maxWaiting allows')]);
  });

  return openTopic;
}
