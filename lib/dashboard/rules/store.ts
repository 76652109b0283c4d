import type { Engine } from '../../core/engine.js';
import type { BaseRule } from '../../kernel/policy.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import type { RuleKind } from '../../policies/kind.js';
import { Owner, RANK } from '../../rules/owner.js';
import { rulesIn } from '../../rules/sources/document.js';
import type { SourcePoller } from '../../rules/sources/source-poller.js';
import { ApiError } from '../api-error.js';
import { editDocument } from './edit-document.js';

/** Puts a rule at `index` of its kind's list, which may be the end, or without one removes what is there. */
export interface Edit {
  index: number;
  rule?: { valid: BaseRule; written: object };
}

/** Where the dashboard's changes are kept. */
export interface RuleStore {
  readonly owner: Owner;
  /** A sentence on where a change holds, and for how long. */
  readonly reach: string;
  /** `decide` gets the store's rules of the kind. Nobody else changes them between that and the edit. */
  change(kind: RuleKind, decide: (rules: BaseRule[]) => Edit): Promise<void>;
}

export function storeOf({ registry }: Engine): RuleStore {
  if (registry.writable !== undefined) return sourceStore(registry.writable);
  const owner = new Owner('dashboard', RANK.DASHBOARD);
  return {
    owner,
    reach: 'This holds for this instance only, until it restarts.',
    async change(kind, decide) {
      const rules = owner.rulesOf(kind);
      const { index, rule } = decide(rules);
      rules.splice(index, 1, ...(rule === undefined ? [] : [rule.valid]));
      registry.apply(owner, new Map([[kind, rules]]));
    },
  };
}

function sourceStore(poller: SourcePoller): RuleStore {
  const { owner, source } = poller;
  const name = quote(owner.name);
  const failed =
    (doubt: string) =>
    (error: Error): never => {
      // By name, since the source may come from the package's other build.
      if (error?.name === 'VersionConflictError') throw new ApiError(409, error.message);
      throw new ApiError(503, `${doubt} ${messageOf(error)}`);
    };
  return {
    owner,
    reach: `This is saved in ${name}: it lasts, and reaches every instance.`,
    async change(kind, decide) {
      const { text = '{}', version } = await source.editor!.read().catch(failed(`${name} cannot be read.`));
      const isBroken = failed(`${name} holds a bad document, which must be mended first.`);
      const rules = (await rulesIn(Buffer.from(text), source, owner.name).catch(isBroken)).get(kind) ?? [];
      const edited = await editDocument(text, source, kind.name, rules.length, decide(rules));
      await source.editor!.write(edited, version).catch(failed(`${name} has not confirmed the change.`));
      await poller.poll();
    },
  };
}
