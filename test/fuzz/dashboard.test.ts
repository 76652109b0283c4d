import { randomUUID } from 'node:crypto';
import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { redisSource } from 'nestjs-sentinel/redis';
import { engineOf } from '../../lib/core/engine.js';
import { rulesIn } from '../../lib/rules/sources/document.js';
import { open } from '../dashboard/harness.js';
import { ADAPTERS } from '../e2e/http-app.js';
import { describeWith } from '../support/programs.js';
import { connect, suiteServer } from '../support/redis.js';
import { expectNoPollution, INTERNAL } from './oracle.js';
import { jsonValue, kindAndRule, mutated, RULES } from './rules.js';
import { runs, TIMEOUT_MS } from './runs.js';
import { damaged, documentText } from './texts.js';

// REF stands for that of a rule that is listed.
const PATHS = ['rules', 'rules/REF', 'rules/REF/restore', 'breaker', 'unlock', 'overview', 'resources', 'forms'];
const ODD_PATHS = ['', 'rules/', 'rules/%', 'rules/%00/restore', 'rules/REF/x', 'constructor', '__proto__/__proto__'];
const QUERY = { resource: 'r', search: 'R', offset: 0, limit: 5, sort: 'breaker', order: 'asc', instance: 'gone' };

const json = (original) => fc.oneof(original, mutated(original, jsonValue)).map((value) => JSON.stringify(value));
const query = json(fc.subarray(Object.entries(QUERY), { maxLength: 3 }).map(Object.fromEntries)).map((text) => {
  const written = (value) => (typeof value === 'string' ? value.slice(0, 2000) : JSON.stringify(value).slice(0, 2000));
  return new URLSearchParams(Object.entries(JSON.parse(text)).map(([name, value]) => [name, written(value)]));
});
const sent = (method, path, body) => fc.tuple(fc.constant(method), fc.constant(path), body);
const breaker = fc.record({ resource: fc.constant('r'), state: fc.constantFrom('open', 'closed', 'released') });
const request = fc.oneof(
  { weight: 3, arbitrary: sent('post', 'rules', json(kindAndRule)) },
  { weight: 3, arbitrary: sent('put', 'rules/REF', json(kindAndRule.map(({ rule }) => ({ rule })))) },
  fc.constantFrom(['delete', 'rules/REF'], ['post', 'rules/REF/restore']),
  sent('post', 'breaker', json(breaker)),
  sent('post', 'unlock', json(fc.constant({ resource: 'r', key: 'k' }))),
  fc.tuple(fc.constantFrom('overview', 'resources', 'rules'), query).map((parts) => ['get', parts.join('?')]),
  fc.tuple(
    fc.constantFrom('get', 'head', 'post', 'put', 'delete', 'patch', 'options'),
    fc.constantFrom(...PATHS, ...ODD_PATHS),
    damaged(json(kindAndRule)),
  ),
);

it.each(ADAPTERS)(
  'answers any request without a 500, and changes no rule when it refuses, on %s',
  async (adapter) => {
    const { api, rules, errors, passes, clock, sentinel } = await open({ adapter, rules: RULES });
    const seen = new Set();
    const property = fc.asyncProperty(request, fc.noBias(fc.nat()), async ([method, path, body], pick) => {
      const [listed, before] = [await rules(), sentinel.rules.effective()];
      const reply = await api(method, path.replace('REF', listed[pick % listed.length].ref)).type('json').send(body);
      seen.add(reply.status);
      expect(reply.status).toBeLessThan(500);
      expect(reply.text ?? '').not.toMatch(INTERNAL);
      if (reply.status !== 200) expect(sentinel.rules.effective()).toEqual(before);
      passes('r', 2, { plan: 'free' }, 'k');
      clock.advance(100);
      expectNoPollution();
    });
    // A request meets what the earlier ones have left, so shrinking it would mislead.
    await fc.assert(property, { ...runs(200), endOnFailure: true });
    await api('post', 'rules').type('json').send('['.repeat(60_000)).expect(400);
    expect([[...seen], errors]).toEqual([expect.arrayContaining([200, 400, 404, 409]), []]);
  },
  TIMEOUT_MS,
);

describeWith('redis-server', 'an edit of a source', () => {
  const server = suiteServer();

  it.each(['json', 'yaml'])(
    'changes that one rule in any valid %s, or is refused and changes nothing',
    async (format) => {
      const [key, client] = [randomUUID(), connect(server)];
      const source = redisSource({ client, key, format, optional: true });
      const { api, rules, errors, sentinel } = await open({ sources: [source] });
      const saved = async () =>
        [...(await rulesIn(await client.getBuffer(key), source, key))].flatMap(([kind, list]) =>
          list.map((rule) => JSON.stringify([kind.name, rule])),
        );
      const seen = new Set();
      const edit = fc.constantFrom('post', 'put', 'delete');
      const property = fc.asyncProperty(documentText(format), edit, fc.nat(), async (text, method, pick) => {
        await client.set(key, text);
        const before = await saved().catch(() => undefined);
        fc.pre(before !== undefined && (method === 'post' || before.length > 0));
        await engineOf(sentinel).registry.writable.poll();
        // A rule can be valid, and yet of no use in this app.
        fc.pre(errors.splice(0).length === 0);
        const listed = await rules();
        const { ref, rule } = listed[pick % listed.length] ?? {};
        const added = { kind: 'flow', rule: { resource: 'added', count: 1 } };
        const { status, body } = await (method === 'post'
          ? api(method, 'rules', added)
          : api(method, `rules/${ref}`, { rule: { ...rule, id: 'changed' } }));
        seen.add(`${method} ${status}`);
        if (status >= 500) throw new Error(body.message);
        const after = await saved();
        const [gained, lost] = status === 200 ? { post: [1, 0], put: [1, 1], delete: [0, 1] }[method] : [0, 0];
        expect([without(after, before).length, without(before, after).length]).toEqual([gained, lost]);
      });
      await fc.assert(property, runs(60));
      expect([...seen]).toEqual(expect.arrayContaining(['post 200', 'put 200', 'delete 200']));
    },
    TIMEOUT_MS,
  );
});

/** Takes each of `others` out of `all` once. */
function without(all, others) {
  return others.reduce((left, other) => left.filter((_, index) => index !== left.indexOf(other)), all);
}
