import type { Attempt } from './attempt.js';
import type { CallOptions } from './context.js';
import type { FailurePolicy } from './errors/outcome.js';
import type { Resource } from './runtime/resource.js';

/* eslint-disable @typescript-eslint/no-explicit-any -- each operation knows the types of its own calls */
export type Handler = (self: any, args: any, error: unknown) => unknown;

/** A body and what answers for it. A decorated method makes one for all of its calls. */
export interface Operation extends FailurePolicy {
  invoke(self: any, args: any, attempt: Attempt): unknown;
  blockHandler?: Handler;
  fallback?: Handler;
  cost?(self: any, args: any): number;
  /** The pause after the attempt of this number has failed, in the place of a retry rule's own. */
  backoff?(attempt: number, error: unknown): unknown;
  inbound?: boolean;
  /** Whether the body never sees its entry, and so cannot correct its cost. */
  hidesEntry?: boolean;
  /** Whether the body is a handler that a remote client calls directly. */
  facesClient?: boolean;
}
/* eslint-enable @typescript-eslint/no-explicit-any */

/** For a client's call whose body the engine does not run, such as a handler of Nest's. */
export const CLIENT_CALL: Operation = { invoke() {}, facesClient: true, hidesEntry: true };

/** Runs calls whose bodies give one kind of result. */
export type Runner = (
  resource: Resource,
  operation: Operation,
  self: unknown,
  args: readonly unknown[],
  options?: CallOptions,
) => unknown;
