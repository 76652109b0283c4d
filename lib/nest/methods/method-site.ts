import type { Binding } from './binding.js';
import type { Filled } from './filled-arguments.js';
import type { PlainUse } from './plain-uses.js';
import type { ResourceOptions } from './resource-options.js';
import type { Method, Signature } from './signature.js';

/** One wrapper around a method, for its plain decorators and a `@SentinelResource`. Every app shares it. */
export interface MethodSite {
  /** `Class.method`, for the class that declares it. */
  readonly label: string;
  /** The option `value`, or else the label. */
  resourceName: string;
  readonly key: string | symbol;
  readonly method: Method;
  options: ResourceOptions;
  /** Whether only plain decorators have asked for it. */
  isImplicit: boolean;
  /** The plain decorators on the method and on its class, from the top down. */
  readonly uses: PlainUse[];
  readonly classUses: PlainUse[];
  readonly signature: Signature;
  readonly filled: readonly Filled[];
  /** Set once a subclass brings a `defaultFallback` of its own, so that the handlers depend on the instance. */
  variesByClass: boolean;
  /** The binding that was used last. With one app in the process, a call looks no further. */
  recent: Binding | undefined;
}
