export type { Cluster, ClusterStatus, InstanceReport } from '../cluster/fleet.js';
export type { ClusterStore, StoreErrorPolicy } from '../cluster/store.js';
export type { AuthorityRule, ValidAuthorityRule } from '../policies/authority/schema.js';
export type { BulkheadRule, ValidBulkheadRule } from '../policies/bulkhead/schema.js';
export type { ForcedState } from '../policies/degrade/breaker.js';
export type { DegradeRule, ValidDegradeRule } from '../policies/degrade/schema.js';
export type { FlowRule, ValidFlowRule } from '../policies/flow/schema.js';
export type { ParamFlowRule, ValidParamFlowRule } from '../policies/param-flow/schema.js';
export type { RetryRule, ValidRetryRule } from '../policies/retry/schema.js';
export type { RouteRule, ValidRouteRule } from '../policies/route/schema.js';
export type { SystemRule, ValidSystemRule } from '../policies/system/schema.js';
export type { TimeoutRule, ValidTimeoutRule } from '../policies/timeout/schema.js';
export * from '../rules/managers.js';
export type { InlineRules, RuleDocument } from '../rules/kinds.js';
export { RuleManager } from '../rules/rule-manager.js';
export type { RuleInForce } from '../rules/registry.js';
export type { Overload } from '../policies/system/overload.js';
export { RuleValidationError, type RuleProblem } from '../rules/validation.js';
export { fileSource } from '../rules/sources/file-source.js';
export { httpSource, type HttpSourceOptions } from '../rules/sources/http-source.js';
export { VersionConflictError } from '../rules/sources/source.js';
export type { RuleSource, SourceEditor, SourceOptions, VersionedDocument } from '../rules/sources/source.js';
export type { Counts, RuleRefusals } from '../kernel/stats/resource-stats.js';
export type { ThreadFunction, ThreadOptions } from './threads/threads.js';
export type { CallOptions, Entry } from '../kernel/context.js';
export type { Mode, SentinelLogger } from '../kernel/runtime/runtime.js';
export {
  AuthorityException,
  BlockException,
  BulkheadException,
  DegradeException,
  FailedResultException,
  FlowException,
  ParamFlowException,
  SystemBlockException,
  TimeoutException,
  type BlockKind,
  type PublicErrorBody,
  type Refusal,
} from '../kernel/errors/exceptions.js';
export type { BreakerState, SentinelEvent } from '../kernel/runtime/events.js';
export type { BaseRule } from '../kernel/policy.js';
export type { ErrorClass, ErrorPolicy, FailurePolicy } from '../kernel/errors/outcome.js';
export type { RunOptions } from './run-options.js';
export { Sentinel, type SentinelOptions } from './sentinel.js';
export type { ResourceSnapshot } from './snapshot.js';
export type { Clock, Timer } from '../kernel/time/clock.js';
export type { ConsumeFields, ConsumeOptions, Consumption } from './consume.js';
export type { LimitSettings, RateLimitFields, RateLimitOptions } from './plain/rate-limit.js';
export type { KeyOption, RequestPath, Source } from './plain/translation.js';
export type { Usage } from './usage.js';
export type { Duration } from '../kernel/util/duration.js';
