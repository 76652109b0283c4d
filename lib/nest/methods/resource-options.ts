import type { FailurePolicy } from '../../kernel/errors/outcome.js';
import type { InlineRules } from '../../rules/kinds.js';

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- stands for the decorated method's parameters
type MethodLike<Result> = (this: any, ...args: any[]) => Result;

/** A method's name, or a function that gets the instance as `this`. */
export type ResourceHandler<Name extends string = string> = Name | MethodLike<unknown>;

/** A class whose static methods are handlers. Of a list, the first counts, as in Sentinel. */
export type HandlerClass = object | readonly object[];

/** What `@SentinelResource` takes on a class. */
export interface ResourceClassOptions<Name extends string = string> {
  /** Gets only the error, and answers when no other handler does. */
  defaultFallback?: ResourceHandler<Name>;
  /** Where to find `fallback` and `defaultFallback`, as static methods. */
  fallbackClass?: HandlerClass;
}

/** What `@SentinelResource` takes on a method. */
export interface ResourceOptions<Name extends string = string> extends ResourceClassOptions<Name>, FailurePolicy {
  /** The resource's name. Default: `Class.method`. */
  value?: string;
  /** Answers a refused call. Gets the call's arguments, then the `BlockException`. */
  blockHandler?: ResourceHandler<Name>;
  /** Where to find `blockHandler`, as a static method. */
  blockHandlerClass?: HandlerClass;
  /** Answers a failed call, and a refused one if there is no `blockHandler`. Gets the arguments, then the error. */
  fallback?: ResourceHandler<Name>;
  /** `'IN'` marks inbound traffic, which `system` rules may shed. Default: `'OUT'`. */
  entryType?: 'IN' | 'OUT';
  /** Sentinel's label for a resource. It has no effect, there or here. */
  resourceType?: number;
  /** How many calls this one counts as, from its arguments. Default: 1. */
  cost?: MethodLike<number>;
  /** What the method returns. Default: read from the function, its declared type or its first result. */
  returns?: 'promise' | 'observable' | 'sync';
  /** Rules for this resource, without their `resource` field. */
  rules?: InlineRules;
}
