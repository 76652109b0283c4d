import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { parse } from 'jsonc-parser';
import { fileSource } from 'nestjs-sentinel/core';
import { rulesJsonSchema } from '../../lib/rules/sources/json-schema.js';
import { started } from './harness.js';

const pathOf = (name) => new URL(`../fixtures/rule-files/${name}.json`, import.meta.url);
const kindOf = (name) => name.split('-')[0];
const load = (name) => started(fileSource(pathOf(name), { kind: kindOf(name) }));
const fitsSchema = new Ajv({ allowUnionTypes: true }).compile(rulesJsonSchema());

it.each([
  ['flow-comments', 1],
  ['flow-strings', 1],
  ['flow-twice', 2],
  ['flow-client-dump', 1],
  // https://github.com/alibaba/Sentinel/issues/1955
  ['paramFlow-nested', 2],
  ['paramFlow-flat-and-nested', 1],
  ['authority-nested', 1],
  ['degrade-dashboard', 1],
  ['degrade-none', 0],
])('%s loads %i rules, and fits the JSON Schema', async (name, count) => {
  expect((await load(name)).counts()).toHaveLength(count);
  const list = parse(readFileSync(pathOf(name), 'utf8'));
  expect([fitsSchema(list), fitsSchema({ $schema: 'x', [kindOf(name)]: list })]).toEqual([true, true]);
});

it.each([
  ['flow-hash-comment', /line 3: # is no comment/],
  ['paramFlow-bad-code', /line 6: .*controlBehavior is 9[^]*line 9: .*object is "…#\w+", but that is no int/],
  ['system-percent', /write 0\.8/],
])('%s is refused', async (name, message) => {
  await expect(load(name)).rejects.toThrow(message);
});

it.each([
  // https://github.com/alibaba/Sentinel/issues/1955
  ['paramFlow-nested', 'product', 2],
  ['flow-twice', 'checkout', 4],
])('%s holds %s to %i calls a second', async (name, resource, passes) => {
  const { sentinel } = await load(name);
  await Promise.allSettled(Array.from({ length: 9 }, () => sentinel.run(resource, () => {}, { args: ['x'] })));
  expect(sentinel.stats(resource).passed).toBe(passes);
});

it.each([
  [{ flow: null, system: [{ resource: null, qps: 1, avgRt: null }] }, true],
  [{ flow: [{ resource: 'a', count: 1, clusterConfig: { flowId: null } }] }, true],
  [{ flows: [] }, false],
  [{ flow: [{ resource: 'a' }] }, false],
  [{ flow: [{ rule: { resource: 'a' } }] }, false],
  [{ flow: [{ resource: 'a', count: null }] }, false],
  [{ flow: [{ rule: { resource: 'a', count: -1 } }] }, false],
  [{ flow: [{ resource: 'a', count: 1, intervalSec: 60 }] }, false],
  [{ flow: [{ resource: 'a', count: 1, controlBehavior: 9 }] }, false],
])('the JSON Schema judges %j as %s', (document, fits) => {
  expect(fitsSchema(document)).toBe(fits);
});
