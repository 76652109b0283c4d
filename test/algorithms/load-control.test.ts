// What the simulations in rules/adaptive.test.ts and rules/overload.test.ts cannot single out.
import { describe, expect, it } from '@jest/globals';
import { AdaptiveLimit } from '../../lib/algorithms/adaptive/adaptive-limit.js';
import { OverloadDetector } from '../../lib/algorithms/overload/detector.js';
import { BackgroundLag } from '../../lib/algorithms/overload/background-lag.js';
import { Pacer } from '../../lib/algorithms/overload/pacer.js';

describe('an adaptive limit that is in full use', () => {
  /** Each phase lasts 500 latencies. */
  function after(...phases: ['answered' | 'failed' | 'timedOut', latencyMs: number][]) {
    const limit = new AdaptiveLimit();
    limit.capAt(50);
    let now = 0;
    for (const [ending, latencyMs] of phases) {
      for (const until = now + 500 * latencyMs; now < until; now += latencyMs / limit.value) {
        limit[ending](latencyMs, limit.value, now);
      }
    }
    return limit.value;
  }

  it('learns nothing from quick failures', () => expect(after(['failed', 10])).toBe(new AdaptiveLimit().value));

  it('keeps one slot however long calls time out', () => expect(after(['answered', 1], ['timedOut', 100])).toBe(1));
});

describe('overload', () => {
  it.each([
    [20, true],
    [12, false],
  ])('when a stall of 200 ms for 10 calls is followed by one of 450 ms for %i, a flood is %p', (calls, isFlood) => {
    const detector = new OverloadDetector();
    for (let call = 0; call < 10; call++) detector.arrived(0, 0);
    detector.turned(200, 0, 200, 200);
    for (let call = 0; call < calls; call++) expect(detector.arrived(200, 200)).toBe(false);
    detector.turned(450, 0, 450, 650);
    expect(detector.arrived(450, 650)).toBe(isFlood);
  });

  it('admits no low call while calls queue for longer than the target, whatever the rate allows', () => {
    const admits = (priority, queueMs) => new Pacer(0.2, 0, new BackgroundLag(), 0).admits(priority, queueMs, 0, 1000);
    expect([admits('low', 30), admits('low', 50), admits('normal', 50)]).toEqual([true, false, true]);
  });

  it("measures the loop's own lag again, when calls have taken the place of a job that ended", () => {
    const lag = new BackgroundLag();
    const afterTurns = (turns: number, callsMs: number) => {
      for (let turn = 0; turn < turns; turn++) lag.search(200, 200, callsMs, 40);
      return lag.ms;
    };
    expect([afterTurns(10, 0), afterTurns(10, 200), afterTurns(30, 200)]).toEqual([200, 200, 0]);
  });
});
