import type { Binding } from './binding.js';
import type { Filled } from './filled-arguments.js';
import type { ResourceOptions } from './resource-options.js';
import type { Method, Signature } from './signature.js';

/** One use of `@SentinelResource` on a method. Every app in the process shares it. */
export interface MethodSite {
  /** `Class.method`, for the class that declares it. */
  readonly label: string;
  /** The option `value`, or else the label. */
  readonly resourceName: string;
  readonly key: string | symbol;
  readonly method: Method;
  readonly options: ResourceOptions;
  readonly signature: Signature;
  readonly filled: readonly Filled[];
  /** Set once a subclass brings a `defaultFallback` of its own, so that the handlers depend on the instance. */
  variesByClass: boolean;
  /** The binding that was used last. With one app in the process, a call looks no further. */
  recent: Binding | undefined;
}
