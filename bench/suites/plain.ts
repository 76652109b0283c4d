import { Injectable } from '@nestjs/common';
import { RateLimit, SentinelResource, Timeout } from 'nestjs-sentinel';
import { ratioTable } from '../harness/report.js';
import type { Contender, Suite } from '../harness/suite.js';
import { timeAwaited } from '../harness/time.js';
import { boot, expectCounts, UNREACHED } from '../support/app.js';

interface Tenant {
  id: string;
  limit: number;
}

const NAME = 'api';
const BY_ID = { paramIdx: 0, paramPath: 'id', durationInSec: 60 };
const byId = ({ id }: Tenant): string => id;

function contender(tenantCount: number, ...decorators: MethodDecorator[]): Contender {
  return async () => {
    @Injectable()
    class Api {
      async call(_tenant: Tenant): Promise<string> {
        return 'served';
      }
    }
    const descriptor = Object.getOwnPropertyDescriptor(Api.prototype, 'call')!;
    for (const decorate of decorators) decorate(Api.prototype, 'call', descriptor);
    Object.defineProperty(Api.prototype, 'call', descriptor);
    const tenants = Array.from({ length: tenantCount }, (_, index) => ({ id: `t${index}`, limit: UNREACHED + index }));
    const { service, sentinel } = await boot(Api, {});
    let turn = 0;
    const { ns, calls } = await timeAwaited(() => service.call(tenants[turn++ % tenantCount]), 'served');
    expectCounts(sentinel, [NAME], calls);
    return { ns };
  };
}

const named = SentinelResource(NAME);
const fixed = RateLimit({ key: byId, limit: UNREACHED, per: '1m' });
const fromData = RateLimit({ key: byId, limit: ({ limit }: Tenant) => limit, per: '1m' });

const contenders = {
  '@Timeout': contender(100, named, Timeout('1s')),
  'a timeout rule': contender(100, SentinelResource({ value: NAME, rules: { timeout: { timeoutMs: 1000 } } })),
  '@RateLimit, a key from a function': contender(100, named, fixed),
  'a paramFlow rule': contender(
    100,
    SentinelResource({ value: NAME, rules: { paramFlow: { ...BY_ID, count: UNREACHED } } }),
  ),
  'a limit from data, 100 tenants': contender(100, named, fromData),
  'a limit from data, 100,000 tenants': contender(100_000, named, fromData),
  'a fixed limit, 100,000 tenants': contender(100_000, named, fixed),
};

const PAIRS = [
  ['@Timeout', 'a timeout rule', 1.05],
  ['@RateLimit, a key from a function', 'a paramFlow rule', 1.05],
  ['a limit from data, 100 tenants', '@RateLimit, a key from a function', 1.15],
  ['a limit from data, 100,000 tenants', 'a fixed limit, 100,000 tenants', 1.15],
] as const;

export default {
  title: 'The plain decorators, and limits from data',
  rounds: 3,
  contenders,
  report: (roundsOf) =>
    ratioTable(
      roundsOf,
      PAIRS.map(([subject, other, timesAsLong]) => ({ subject, against: [other], target: { timesAsLong } })),
    ),
} satisfies Suite;
