import { authorityKind } from '../policies/authority/index.js';
import type { AuthorityRule } from '../policies/authority/schema.js';
import { bulkheadKind } from '../policies/bulkhead/index.js';
import type { BulkheadRule } from '../policies/bulkhead/schema.js';
import { degradeKind } from '../policies/degrade/index.js';
import type { DegradeRule } from '../policies/degrade/schema.js';
import { flowKind } from '../policies/flow/index.js';
import type { FlowRule } from '../policies/flow/schema.js';
import type { RuleKind } from '../policies/kind.js';
import { paramFlowKind } from '../policies/param-flow/index.js';
import type { ParamFlowRule } from '../policies/param-flow/schema.js';
import { retryKind } from '../policies/retry/index.js';
import type { RetryRule } from '../policies/retry/schema.js';
import { routeKind } from '../policies/route/index.js';
import type { RouteRule } from '../policies/route/schema.js';
import { systemKind } from '../policies/system/index.js';
import type { SystemRule } from '../policies/system/schema.js';
import { timeoutKind } from '../policies/timeout/index.js';
import type { TimeoutRule } from '../policies/timeout/schema.js';

/** What users write, by the kind's name. */
type Inputs = {
  /** Who may call. */
  authority: AuthorityRule;
  /** Limits on all inbound calls together. */
  system: SystemRule;
  /** Per-key limits. */
  paramFlow: ParamFlowRule;
  /** Limits on a resource's rate or concurrent calls. */
  flow: FlowRule;
  /** Circuit breakers. */
  degrade: DegradeRule;
  /** Semaphores and queues. */
  bulkhead: BulkheadRule;
  /** Time limits. */
  timeout: TimeoutRule;
  /** Repeats of failed calls. */
  retry: RetryRule;
  /** The targets of `sentinel.route`. */
  route: RouteRule;
};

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
];

/** A rule in a place that names its resource already. */
export type WithoutResource<Input> = Omit<Input, 'resource'> & { resource?: string };

/** Lists of rules by kind. */
export type RuleDocument = { [Name in keyof Inputs]?: readonly Inputs[Name][] };

/** Rules written beside the code that they protect, and so without `resource`. */
export type InlineRules = {
  [Name in Exclude<keyof Inputs, 'system'>]?: WithoutResource<Inputs[Name]> | readonly WithoutResource<Inputs[Name]>[];
};

export const KINDS: ReadonlyMap<string, RuleKind> = new Map(ALL.map((kind) => [kind.name, kind as RuleKind]));
