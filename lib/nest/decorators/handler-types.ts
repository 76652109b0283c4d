import type { Observable } from 'rxjs';
import type { Entry } from '../../kernel/context.js';

/* eslint-disable @typescript-eslint/no-explicit-any -- stands for any method's parameters, and for any error */
type Answer<Result> = Awaited<Result> extends infer Settled
  ? Settled extends Observable<infer Value> | AsyncIterable<infer Value>
    ? Value
    : Settled
  : never;

/** Without those that `@SentinelSignal` and `@SentinelEntry` fill. */
type Passed<Parameters extends unknown[]> = Parameters extends [infer First, ...infer Rest]
  ? [First] extends [AbortSignal | Entry]
    ? Passed<Rest>
    : [First, ...Passed<Rest>]
  : Parameters;

type Takes<Parameters extends unknown[]> = (...args: [...Parameters, any]) => unknown;

/** `unknown` if the handler can stand in for the method, and otherwise a type whose text says why not. */
type Fit<Handler, Method> = [Handler, Method] extends [
  (...args: any[]) => infer Given,
  (...args: infer Parameters) => infer Wanted,
]
  ? Handler extends Takes<Required<Parameters>> | Takes<Passed<Required<Parameters>>>
    ? // A handler that only throws returns void, and nobody reads the result of a method that does.
      [Answer<Given>] extends [Answer<Wanted> | void]
      ? unknown
      : [Answer<Wanted>] extends [void]
        ? unknown
        : { 'the handler must return what the method does': Wanted }
    : { "the handler gets the method's arguments, and then the error": Parameters }
  : unknown;
/* eslint-enable @typescript-eslint/no-explicit-any */

/** An index signature reaches private methods too, which `keyof` does not. */
type Member<Host, Name extends string> = (Host & Record<string, unknown>)[Name];

/** The names that `Host` lacks. */
type Missing<Host, Name> = Name extends string
  ? string extends Name
    ? never
    : unknown extends Member<Host, Name>
      ? Name
      : never
  : never;

/** Accepts `Host` if it has the handlers, or if it is any object at all, as under `applyDecorators`. */
export type WithHandlers<Host, Name> = object extends Host
  ? unknown
  : [Missing<Host, Name>] extends [never]
    ? unknown
    : { 'this handler is not a method of the class': Missing<Host, Name> };

/** Accepts `Host` if the handler, a function or the name of one of its methods, fits the method `Key`. */
export type WithFitting<Host, Key, Handler> = [Handler] extends [never]
  ? unknown
  : Key extends string
    ? Fit<Handler extends string ? Member<Host, Handler> : Handler, Member<Host, Key>>
    : unknown;

/** A decorator for a method or a class. It takes only a class that has its handlers, and a method that they fit. */
export interface ResourceDecorator<Name = never, Blocked = never, Failed = never> {
  <Class extends { prototype: object }>(target: Class & WithHandlers<Class['prototype'], Name>): void;
  <Host extends object, const Key extends string | symbol>(
    target: Host & WithHandlers<Host, Name> & WithFitting<Host, Key, Blocked> & WithFitting<Host, Key, Failed>,
    key: Key,
    descriptor: PropertyDescriptor,
  ): void;
}
