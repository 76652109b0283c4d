import { authorityKind } from '../policies/authority/index.js';
import { bulkheadKind } from '../policies/bulkhead/index.js';
import { degradeKind } from '../policies/degrade/index.js';
import { flowKind } from '../policies/flow/index.js';
import type { RuleKind } from '../policies/kind.js';
import { paramFlowKind } from '../policies/param-flow/index.js';
import { retryKind } from '../policies/retry/index.js';
import { routeKind } from '../policies/route/index.js';
import { systemKind } from '../policies/system/index.js';
import { timeoutKind } from '../policies/timeout/index.js';

/** Every kind of rule, in the order of the pipeline. */
const ALL = [
  authorityKind,
  systemKind,
  paramFlowKind,
  flowKind,
  degradeKind,
  bulkheadKind,
  timeoutKind,
  retryKind,
  routeKind,
] as const;

type Kind = (typeof ALL)[number];
type InputOf<K> = K extends RuleKind<string, infer Input, infer _Rule> ? Input : never;

/** A rule in a place that names its resource already. */
export type WithoutResource<Input> = Omit<Input, 'resource'> & { resource?: string };

/** Lists of rules by kind. */
export type RuleDocument = { [K in Kind as K['name']]?: readonly InputOf<K>[] };

/** Rules written beside the code that they protect, and so without `resource`. */
export type InlineRules = {
  [K in Kind as Exclude<K['name'], 'system'>]?: WithoutResource<InputOf<K>> | readonly WithoutResource<InputOf<K>>[];
};

export const KINDS: ReadonlyMap<string, RuleKind> = new Map(ALL.map((kind) => [kind.name, kind as RuleKind]));
