import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { RuleValidationError } from 'nestjs-sentinel/core';
import { KINDS } from '../../lib/rules/kinds.js';
import { expectCallsToRun, expectNoPollution, expectRoundTrip, start } from './oracle.js';
import { anyValue, kindAndRule, mutated, RULES, validDocument } from './rules.js';
import { runs, TIMEOUT_MS } from './runs.js';

/** `load` is given the manager of a Sentinel that already has rules, and a value. */
async function fuzz(count, values, load) {
  const seen = new Set();
  const property = fc.asyncProperty(validDocument, values, async (rules, value) => {
    const parts = start({ rules });
    const before = parts.sentinel.rules.effective();
    try {
      load(parts.sentinel.rules, value);
      seen.add('loaded');
    } catch (error) {
      if (!(error instanceof RuleValidationError)) throw error;
      seen.add('refused');
      expect(error.message).toMatch(/^Invalid rules.*:(\n {2}- .{10,1000})+$/);
      // Zod's own wording names no fix.
      expect(error.message).not.toMatch(/Invalid (input|option)|Too (big|small)/);
      expect(parts.sentinel.rules.effective()).toEqual(before);
    }
    await expectRoundTrip(parts.sentinel);
    await expectCallsToRun(parts);
    expectNoPollution();
  });
  await fc.assert(property, runs(count));
  expect([...seen].sort()).toEqual(['loaded', 'refused']);
}

it('starts from valid rules of every kind', async () => {
  expect(Object.keys(RULES).sort()).toEqual([...KINDS.keys()].sort());
  await expectCallsToRun(start({ rules: RULES }));
});

it(
  'runs or clearly refuses any document',
  () => {
    const given = fc.oneof({ weight: 9, arbitrary: mutated(validDocument, anyValue) }, anyValue);
    return fuzz(400, given, (rules, document) => rules.load(document));
  },
  TIMEOUT_MS,
);

it(
  "runs or clearly refuses whatever a kind's manager is given",
  () => {
    const given = kindAndRule.chain(({ kind, rule }) => {
      const list = fc.oneof({ weight: 4, arbitrary: mutated(fc.constant([rule]), anyValue) }, anyValue);
      const resource = fc.oneof({ weight: 4, arbitrary: fc.constant('r') }, anyValue);
      return fc.record({ kind: fc.constant(kind), list, resource }, { requiredKeys: ['kind', 'list'] });
    });
    // The manager of system rules has no `set`.
    return fuzz(200, given, (rules, { kind, list, ...one }) =>
      'resource' in one && rules[kind].set ? rules[kind].set(one.resource, list) : rules[kind].loadRules(list),
    );
  },
  TIMEOUT_MS,
);
