import type * as z from 'zod/mini';
import type { BaseRule, Policy } from '../kernel/policy.js';
import type { Resource } from '../kernel/runtime/resource.js';
import type { When } from './keys/condition.js';
import type { KeySource } from './keys/key-reader.js';

/** A value that a rule reads from a call, and those that it lists for it. */
export interface KeyUse extends KeySource {
  readonly listed?: readonly unknown[];
}

/** What a rule must know about calls, and what it does with them. */
export interface Needs {
  readonly keys?: readonly KeyUse[];
  readonly origin?: boolean;
  readonly entrance?: boolean;
  /** Another resource whose calls it counts. */
  readonly related?: string;
  /** Whether it may go ahead of the app's guards. Only a rate may, as a slot taken there might never be freed. */
  readonly beforeGuards?: boolean;
  /** For a rate on some callers and not on all: how long it may keep one of them out. */
  readonly callerWaitMs?: number;
  /** Whether it runs a body again, or somewhere else. */
  readonly repeatableBody?: boolean;
}

/** All that the engine knows about a kind of rule. `Input` is what users write, and `Rule` its validated form. */
export interface RuleKind<Name extends string = string, Input = unknown, Rule extends BaseRule = BaseRule> {
  readonly name: Name;
  /** Its place in the pipeline; the lowest is asked first. */
  readonly order: number;
  readonly schema: z.ZodMiniType<Rule, Input>;
  /** What to tell someone who wrote one of these fields, which belong to other dialects. */
  readonly hints?: Readonly<Record<string, string>>;
  /** What the rule counts on its resource. A later owner's rule replaces an earlier one's with the same identity. */
  identity(rule: Rule): unknown[];
  /** The part of the identity that an edit must leave alone for the counts to carry over. Default: all of it. */
  lineage?(rule: Rule): unknown[];
  /** The rule's `when`. */
  condition?(rule: Rule): When | undefined;
  needs?(rule: Rule): Needs;
  /** @param previous The policy of the rule that this one is an edit of. */
  createPolicy(rule: Rule, resource: Resource, previous: Policy | undefined): Policy;
  /** A warning about a rule that is valid, but probably not what was meant. */
  advise?(rule: Rule): string | undefined;
}
