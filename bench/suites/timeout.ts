import { strictEqual } from 'node:assert';
import { circuitBreaker, handleAll, SamplingBreaker, timeout, TimeoutStrategy, wrap } from 'cockatiel';
import CircuitBreaker from 'opossum';
import { medianTable, ratioTable } from '../harness/report.js';
import type { Contender, Figures, Suite } from '../harness/suite.js';
import { timeAwaited } from '../harness/time.js';
import { admitted, ORDERS } from '../support/orders.js';

const TIMEOUT_MS = 1000;
const create = async (_id: number): Promise<string> => 'served';

function withOpossum(options: CircuitBreaker.Options): Contender {
  return async () => {
    const breaker = new CircuitBreaker(create, { timeout: TIMEOUT_MS, ...options });
    const { ns, calls } = await timeAwaited(() => breaker.fire(1), 'served');
    strictEqual(breaker.stats.successes, calls);
    return { ns };
  };
}

async function withCockatiel(): Promise<Figures> {
  const breaker = new SamplingBreaker({ threshold: 0.5, duration: 1000 });
  const policy = wrap(
    circuitBreaker(handleAll, { halfOpenAfter: 10_000, breaker }),
    timeout(TIMEOUT_MS, { strategy: TimeoutStrategy.Aggressive, abortOnReturn: false }),
  );
  const body = (): Promise<string> => create(1);
  const { ns } = await timeAwaited(() => policy.execute(body), 'served');
  return { ns };
}

const peers = {
  opossum: withOpossum({}),
  'opossum, percentiles off': withOpossum({ rollingPercentilesEnabled: false }),
  'opossum, snapshots off': withOpossum({ enableSnapshots: false }),
  cockatiel: withCockatiel,
};
const contenders = {
  'nestjs-sentinel': admitted({
    degrade: [{ resource: ORDERS, grade: 'error-ratio', count: 0.5, timeWindow: 10 }],
    timeout: [{ resource: ORDERS, timeoutMs: TIMEOUT_MS }],
  }),
  ...peers,
};

export default {
  title: 'A call through a breaker and a timeout',
  contenders,
  report: (roundsOf) =>
    [
      ratioTable(roundsOf, [{ subject: 'nestjs-sentinel', against: Object.keys(peers), target: { timesFaster: 2 } }]),
      medianTable(roundsOf, Object.keys(contenders)),
    ].join('\n\n'),
} satisfies Suite;
