import type { MethodSite } from './method-site.js';
import type { ResourceClassOptions } from './resource-options.js';

const DECLARATIONS = Symbol.for('nestjs-sentinel.declarations');

export const PARAMETER_DECORATORS = { signals: '@SentinelSignal', entries: '@SentinelEntry' } as const;

export type ParameterKind = keyof typeof PARAMETER_DECORATORS;

/** What the decorators of one class have said. It is kept on the prototype, where both builds of the package see it. */
export interface Declarations {
  readonly className: string;
  readonly sites: MethodSite[];
  /** The position of the `@SentinelSignal()` parameter, by method. */
  readonly signals: Map<string | symbol, number>;
  /** The same for `@SentinelEntry()`. */
  readonly entries: Map<string | symbol, number>;
  classOptions?: ResourceClassOptions;
}

interface Declaring {
  [DECLARATIONS]: Declarations;
}

export function ownDeclarations(prototype: object): Declarations {
  if (!Object.hasOwn(prototype, DECLARATIONS)) {
    const className = prototype.constructor.name;
    const value: Declarations = { className, sites: [], signals: new Map(), entries: new Map() };
    Object.defineProperty(prototype, DECLARATIONS, { value });
  }
  return (prototype as Declaring)[DECLARATIONS];
}

/** The declarations of an instance's or a prototype's class and of its ancestors, nearest first. */
export function allDeclarations(object: object): Declarations[] {
  const found: Declarations[] = [];
  for (let link: object | null = object; link !== null; link = Object.getPrototypeOf(link)) {
    if (Object.hasOwn(link, DECLARATIONS)) found.push((link as Declaring)[DECLARATIONS]);
  }
  return found;
}

/** The decorated methods of an instance or a prototype, the inherited ones included. */
export function allSites(object: object): MethodSite[] {
  return allDeclarations(object).flatMap(({ sites }) => sites);
}

/** The wrappers of one method, the nearest class's first. */
export function sitesOfMethod(object: object, key: string | symbol): MethodSite[] {
  return allSites(object).filter((site) => site.key === key);
}
