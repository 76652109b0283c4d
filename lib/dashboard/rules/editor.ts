import type { Engine } from '../../core/engine.js';
import type { BaseRule } from '../../kernel/policy.js';
import { quote } from '../../kernel/util/text.js';
import type { RuleKind } from '../../policies/kind.js';
import { KINDS } from '../../rules/kinds.js';
import { isMask, mapKeys, maskKey, maskRule } from '../../rules/masking.js';
import { identityOf } from '../../rules/reconcile.js';
import { RuleValidationError, validateDocument } from '../../rules/validation.js';
import { ApiError } from '../api-error.js';
import type { Commands } from '../commands.js';
import { type Catalogue, describe, type Listed, refOf } from './catalogue.js';
import type { Edit, RuleStore } from './store.js';

const CHANGED =
  'This rule has been changed or removed since it was read. Look at the rules again, and repeat the edit.';

/** Adds, changes and removes rules. Each method logs what it did for `who`, and says where that holds. */
export class RuleEditor {
  constructor(
    private readonly engine: Engine,
    private readonly store: RuleStore,
    private readonly catalogue: Catalogue,
    private readonly commands: Commands,
  ) {}

  async add(who: string, kindName: string, input: object): Promise<string> {
    const kind = KINDS.get(kindName);
    if (kind === undefined) throw new ApiError(400, `kind must be one of ${[...KINDS.keys()].join(', ')}.`);
    const rule = await this.save(kind, input, undefined);
    this.commands.log(who, `added ${describe({ kind, rule })}`);
    return `Added. ${this.reachOf(kind, rule)}`;
  }

  /** Another owner's rule is overridden: it stays with its owner, and is back once the override is removed. */
  async change(who: string, ref: string, input: object): Promise<string> {
    const old = this.find(ref, false);
    const rule = await this.save(old.kind, input, old);
    this.commands.log(who, `changed ${describe(old)} to ${JSON.stringify(maskRule(rule))}`);
    const saved = `Changed. ${this.reachOf(old.kind, rule)}`;
    // An override that counts something else, or is a dry run, does not replace the rule by itself.
    if (old.owner === this.store.owner || this.catalogue.find(ref)?.isSuspended !== false) return saved;
    return `${saved} The old rule is suspended. ${await this.commands.run(who, { type: 'suspend', ref, is: true })}`;
  }

  async remove(who: string, ref: string): Promise<string> {
    const old = this.find(ref, false);
    const { store } = this;
    if (old.owner !== store.owner)
      return `Suspended. ${await this.commands.run(who, { type: 'suspend', ref, is: true })}`;
    await store.change(old.kind, (rules) => ({ index: this.indexOf(old, rules) }));
    this.commands.log(who, `removed ${describe(old)}`);
    return `Removed. ${store.reach}`;
  }

  async restore(who: string, ref: string): Promise<string> {
    this.find(ref, true);
    return `Restored. ${await this.commands.run(who, { type: 'suspend', ref, is: false })}`;
  }

  private async save(kind: RuleKind, input: object, old: Listed | undefined): Promise<BaseRule> {
    const written = unmask(input, old?.rule);
    const valid = this.check(kind, written);
    const subject = identityOf({ kind, rule: valid });
    const isOwn = old?.owner === this.store.owner;
    await this.store.change(kind, (rules): Edit => {
      const index = isOwn ? this.indexOf(old, rules) : rules.length;
      const isNewSubject = !isOwn || identityOf(old) !== subject;
      if (isNewSubject && rules.some((rule) => identityOf({ kind, rule }) === subject)) {
        throw new ApiError(
          409,
          `${quote(this.store.owner.name)} has a rule that counts the same calls. Change that one.`,
        );
      }
      return { index, rule: { valid, written } };
    });
    return valid;
  }

  private check(kind: RuleKind, rule: object): BaseRule {
    try {
      const valid = validateDocument({ [kind.name]: [rule] });
      this.engine.registry.vet?.(valid);
      return valid.get(kind)![0];
    } catch (error) {
      if (!(error instanceof RuleValidationError)) throw error;
      const problems = error.problems.map(({ path, message }) => {
        return { field: String(path[2] ?? ''), message: message.replace(/^\w+\[0\](?: \(".*?"\))?: /, '') };
      });
      throw new ApiError(400, `The rule is not valid. ${problems[0].message}`, { problems });
    }
  }

  /** With what the operator would otherwise learn only from the log, or never. */
  private reachOf(kind: RuleKind, rule: BaseRule): string {
    const { owner, reach } = this.store;
    const advice = kind.advise?.(rule);
    const isUnknown = rule.resource !== undefined && !rule.regex && !this.engine.resources.find(rule.resource)?.isKnown;
    const notes = [
      this.catalogue.find(refOf({ kind, owner, rule })) === undefined &&
        "It is not in force here: a later source's rule wins.",
      isUnknown && `This instance has no resource ${quote(rule.resource)} so far.`,
      advice !== undefined && `Note that it ${advice}`,
    ];
    return [reach, ...notes].filter(Boolean).join(' ');
  }

  private find(ref: string, isSuspended: boolean): Listed {
    const listed = this.catalogue.find(ref);
    if (listed?.isSuspended !== isSuspended) throw new ApiError(409, CHANGED);
    return listed;
  }

  private indexOf(old: Listed, rules: BaseRule[]): number {
    const index = rules.findIndex((rule) => refOf({ ...old, rule }) === refOf(old));
    if (index < 0) throw new ApiError(409, CHANGED);
    return index;
  }
}

/** The page has seen only masks of the old rule's keys, and sends those back. */
function unmask(input: object, old: BaseRule | undefined): object {
  const keys = new Map<unknown, unknown>();
  mapKeys(old, (key) => keys.set(maskKey(String(key)), key));
  const restore = (key: unknown): unknown => {
    if (keys.has(key)) return keys.get(key);
    if (typeof key !== 'string' || !isMask(key)) return key;
    throw new ApiError(400, `${quote(key)} is the mask of a key that this rule does not have. Write the key in full.`);
  };
  return mapKeys(input, restore) as object;
}
