import { expect, it } from '@jest/globals';
import fc from 'fast-check';
import { engineOf } from '../../lib/core/engine.js';
import { expectCallsToRun, expectNoPollution, expectRoundTrip, INTERNAL, start } from './oracle.js';
import { runs, TIMEOUT_MS } from './runs.js';
import { sourceContent } from './texts.js';

const OLD = '{ "flow": [{ "resource": "r", "count": 4 }] }';

it.each(['json', 'yaml'])(
  'runs any %s that a source changes to, or says what is wrong and keeps the old rules',
  async (format) => {
    const seen = new Set();
    const property = fc.asyncProperty(sourceContent(format), async ({ content, kind }) => {
      const contents = [OLD, content];
      // With an editor, the rulebook hands out the source's feed, whose poll can be awaited.
      const read = async () => contents.shift() ?? content;
      const source = { name: 'rules', format, kind, read, intervalMs: 1e9, editor: {} };
      const parts = start({ sources: [source] });
      const { sentinel, errors } = parts;
      await sentinel.start();
      const before = sentinel.rules.effective();
      await engineOf(sentinel).registry.writable.poll();
      seen.add(errors.length);
      for (const error of errors.splice(0)) {
        expect(error).toMatch(/^Invalid rules in "rules":(\n {2}- .{10,1000})+\nThe rules that it gave before stay/);
        expect(error).not.toMatch(INTERNAL);
        expect(sentinel.rules.effective()).toEqual(before);
      }
      await expectRoundTrip(sentinel);
      await expectCallsToRun(parts);
      expectNoPollution();
    });
    await fc.assert(property, runs(300));
    expect([...seen].sort()).toEqual([0, 1]);
  },
  TIMEOUT_MS,
);
