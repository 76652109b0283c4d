import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { KeyTable, shortKey } from '../../lib/algorithms/key-table.js';
import { SEEDED } from '../support/engine.js';

const tableOf = (maxKeys: number) => new KeyTable<number>(maxKeys, { isIdle: () => false, weightOf: (used) => used });

it('stays within its bound, and never drops a key while it keeps one that has used less', () => {
  const property = fc.property(fc.integer({ min: 1, max: 40 }), fc.array(fc.nat(5), { minLength: 80 }), (max, uses) => {
    const table = tableOf(max);
    uses.forEach((used, index) => {
      const before = new Map(table);

      table.add(`key ${index}`, used, 0);

      const kept = [...before].filter(([key]) => table.has(key)).map(([, weight]) => weight);
      const dropped = [...before].filter(([key]) => !table.has(key)).map(([, weight]) => weight);
      expect(table.size).toBeLessThanOrEqual(max);
      expect(Math.max(...dropped)).toBeLessThanOrEqual(Math.min(...kept));
    });
  });
  fc.assert(property, SEEDED);
});

it('bounds long keys and keeps them apart', () => {
  const keys = ['a', 'b', '\ud800', '\ud801'].map((end) => shortKey('x'.repeat(10_000) + end));
  expect(new Set(keys).size).toBe(4);
  expect(keys.map((key) => key.length)).toEqual([65, 65, 65, 65]);
});

it('drops the oldest among keys that have used as much', () => {
  const table = tableOf(3);

  for (const key of 'abcd') table.add(key, 1, 0);

  expect([...table.keys()]).toEqual(['b', 'c', 'd']);
});
