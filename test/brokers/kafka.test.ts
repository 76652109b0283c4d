import { expect, it } from '@jest/globals';
import { describeWith } from '../support/programs.js';
import { behavesAsAConsumer } from './contract.js';
import { eventually } from './harness.js';

describeWith('kcat', "kafkajs, on librdkafka's mock cluster", () => {
  const openTopic = behavesAsAConsumer('Kafka');

  it('stays in its group while an event waits for longer than the session lasts', async () => {
    const { consume, emit, started, handled } = openTopic();
    const { clock, stats, errors } = await consume({ route: { rules: { flow: { count: 1 } } } });
    await emit(3);
    await eventually(() => stats().queued === 1);

    // The broker's own clock cannot be moved.
    await new Promise((resolve) => setTimeout(resolve, 5000));

    await eventually(() => (clock.advance(1000), handled.length === 3));
    expect({ started, errors }).toEqual({ started: [0, 1, 2], errors: [] });
  });

  it('does not boot with a long per-key limit and no choice, and names the options', async () => {
    const rules = { paramFlow: { paramPath: 'body.user', count: 2, durationInSec: 3600 } };

    await expect(openTopic().consume({ route: { rules } })).rejects.toThrow(/whenKeyLimited to 'wait', 'drop' or a/);
  });
});
