import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { RuleValidationError } from 'nestjs-sentinel/core';
import { SEEDED, setup } from '../support/engine.js';

const GOOD = {
  flow: { resource: 'r', count: 5 },
  degrade: { resource: 'r', count: 5, timeWindow: 1 },
  bulkhead: { resource: 'r', maxConcurrent: 5 },
};

it.each([
  ['flow', { count: undefined }, 'flow[0] ("r"): count is missing, but must be a number, at least 0.'],
  ['flow', { count: -1 }, 'count is -1, but must be a number, at least 0.'],
  ['flow', { count: '' }, 'count is "", but must be a number'],
  ['flow', { count: '-1' }, 'count is "-1", but must be a number'],
  ['flow', { count: Infinity }, 'count is Infinity'],
  ['flow', { statIntervalMs: 0 }, 'statIntervalMs is 0, but must be a whole number, above 0.'],
  ['flow', { statIntervalMs: NaN }, 'statIntervalMs is NaN'],
  ['flow', { statIntervalMs: -5 }, 'statIntervalMs is -5'],
  ['flow', { resource: ' ' }, 'resource is " ", but must be text that is not blank.'],
  ['flow', { intervalSec: 60 }, '"intervalSec" is not a field of a flow rule. Use statIntervalMs'],
  ['flow', { limitapp: 'a' }, 'Did you mean "limitApp"?'],
  ['flow', { controlBehavior: 7 }, "controlBehavior is 7, but must be one of 'sliding-window' (0)"],
  ['flow', { strategy: 'relate' }, 'refResource is missing, but must name a resource'],
  ['flow', { capacity: 3 }, 'capacity is 3, but only a bucket has one'],
  ['flow', { resource: 'a)|(b', regex: true }, 'must be a valid pattern'],
  ['flow', { when: { paramIdx: 0 } }, 'exactly one of in and notIn'],
  ['degrade', { grade: 1, count: 50 }, 'count is 50, but an error ratio is at most 1. For 50%, write 0.5.'],
  ['degrade', { timeWindow: 0 }, 'timeWindow is 0'],
  ['bulkhead', { maxConcurrent: 1.5 }, 'maxConcurrent is 1.5, but must be a whole number'],
] as const)('explains a %s rule with %j', (kind, fields, message) => {
  expect(() => setup({ [kind]: [{ ...GOOD[kind], ...fields }] })).toThrow(message);
});

it.each([
  [{ flows: [] }, 'Did you mean "flow"?'],
  [{ flow: GOOD.flow }, 'must be a list of rules'],
  [{ flow: [null] }, 'The rule is null, but must be an object'],
  [[GOOD.flow], 'must be lists by kind'],
  [Promise.resolve({}), 'The rules are Promise'],
  [new Map([['flow', [GOOD.flow]]]), 'The rules are Map'],
])('explains the document %j', (document, message) => {
  expect(() => setup(document as never)).toThrow(message);
});

const withPattern = (resource) => setup({ flow: [{ resource, regex: true, count: 1 }] });

it.each([
  '(\\w+\\.?)+\\.create',
  '((\\w+)\\.?)+',
  '(\\w+\\.?){1,20}',
  '(.*)*x',
  '(?:a|[b-c]{2,})*',
  '(?<part>x?\\p{L}*)+',
])('matches %s without backtracking, which would never end', (pattern) => {
  const { passes } = withPattern(pattern);

  expect(passes(`${'a'.repeat(200)}!`, 2)).toBe(2);
});

it.each(['(?!x)(\\w+\\.?)+', '(a+)+\\1'])('refuses %s, which needs backtracking and would stall', (pattern) => {
  expect(() => withPattern(pattern)).toThrow('it could take minutes to match a name');
});

it.each(['\\w+(\\.\\w+)*', '(/[^/]+)+', '(a+)?', '(a|b)+', '\\(a+\\)+', '[(]a+[)]+', '(?!health.*).*', '(a+b+)+'])(
  'accepts the pattern %s',
  (pattern) => expect(withPattern(pattern).sentinel.rules.effective()).toHaveLength(1),
);

it.each(['a', '(a?)', '\\p{L}', '.', '\\-'])('matches the longest pattern of %s, and no longer one', (part) => {
  const longest = part.repeat(1000 / part.length);
  expect([withPattern(longest).passes('x', 2), withPattern(longest).passes('中', 2)]).toEqual([2, 2]);
  expect(() => withPattern(longest + part)).toThrow('at most 1000 characters');
});

it.each([undefined, null, '', 7])('clears nothing when the resource to set is %j', (resource) => {
  const { sentinel } = setup({ flow: [GOOD.flow] });
  expect(() => sentinel.rules.flow.set(resource as never, [])).toThrow('must be text that is not blank');
  expect(sentinel.rules.flow.getRules()).toHaveLength(1);
});

it('reads a rule that is full of cycles without following them', () => {
  let reads = 0;
  const row = { ...GOOD.flow };
  for (const link of 'abc') Object.defineProperty(row, link, { enumerable: true, get: () => (reads++, row) });
  expect(() => setup({ flow: [row] })).toThrow('"a" is not a field');
  expect(reads).toBeLessThan(10);
});

it('names every bad field at once, each on one line', () => {
  const load = () =>
    setup({ flow: [{ resource: 'a\nb', count: -1, grade: 9 }], degrade: [{ resource: 'r', count: 1 }] } as never);
  const paths = [
    ['flow', 0, 'count'],
    ['flow', 0, 'grade'],
    ['degrade', 0, 'timeWindow'],
  ];
  expect(load).toThrow(
    expect.objectContaining({ problems: paths.map((path) => ({ path, message: expect.not.stringContaining('\n') })) }),
  );
});

it("takes numbers and booleans as strings, and the bookkeeping of Sentinel's tools", () => {
  const saved = {
    resource: 'r',
    count: '2',
    grade: '1',
    clusterMode: 'false',
    refResource: null,
    app: 'shop',
    gmtCreate: 1,
  };
  expect(setup({ flow: [saved as never] }).passes('r', 5)).toBe(2);
});

it.each([
  [{ flow: [{ resource: 'r', count: 0.5 }] }, 'admits no whole call'],
  [{ degrade: [{ resource: 'r', count: 0.5, timeWindow: 1 }] }, "add grade: 'error-ratio'"],
  [{ degrade: [{ resource: 'r', count: 100, timeWindow: 5000 }] }, 'timeWindow is not in milliseconds'],
])('warns of the likely slip in %j', (rules, message) => {
  expect(setup(rules).logs).toEqual([expect.stringContaining(message)]);
});

it('either refuses a rule by name or can put it to work, whatever a field holds', () => {
  const field = fc.constantFrom(
    'count',
    'grade',
    'controlBehavior',
    'statIntervalMs',
    'when',
    'limitApp',
    'regex',
    'capacity',
  );
  const fields = fc.dictionary(field, fc.oneof(fc.anything(), fc.nat(3)), { maxKeys: 2 });
  const property = fc.property(fields, (given) => {
    const { sentinel, passes } = setup({ flow: [{ ...GOOD.flow, count: 0 }] });
    try {
      sentinel.rules.flow.loadRules([{ ...GOOD.flow, ...given }]);
    } catch (error) {
      expect([error instanceof RuleValidationError, passes('r', 1)]).toEqual([true, 0]);
    }
    expect(passes('r', 3) + sentinel.stats('r').blocked).toBeGreaterThanOrEqual(3);
  });
  fc.assert(property, SEEDED);
});
