import type { Engine } from '../../core/engine.js';
import type { Operation, Runner } from '../../kernel/operation.js';
import { runGenerator } from '../../kernel/runners/generator.js';
import { runObservable } from '../../kernel/runners/observable.js';
import { runPromise } from '../../kernel/runners/promise.js';
import { runSync } from '../../kernel/runners/sync.js';
import { type MethodKind, unknownRunner } from '../../kernel/runners/unknown.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { checkMethodOptions, decoratorError } from './check-options.js';
import { allSites } from './declarations.js';
import { unprotectedEntry, withFilled } from './filled-arguments.js';
import type { MethodSite } from './method-site.js';
import { isHandler, operationOf } from './operation.js';
import { declareUses, type PlainUse, usesOf } from './plain-uses.js';
import type { ResourceOptions } from './resource-options.js';
import { withLookups } from './with-lookups.js';

/** All that a call needs, worked out once for a method in one app. */
export interface Binding {
  readonly engine: Engine;
  readonly resource: Resource;
  readonly operation: Operation;
  run: Runner;
}

/** By the instance's prototype, since a subclass may bring other handlers. */
type Bindings = WeakMap<object, Binding>;

interface Registry {
  readonly sites: Map<MethodSite, Bindings>;
  readonly byLabel: Map<string, MethodSite[]>;
}

const RUNNERS: Record<MethodKind, Runner> = {
  sync: runSync,
  promise: runPromise,
  observable: runObservable,
  generator: runGenerator,
};

const REGISTRY = Symbol.for('nestjs-sentinel.methods');

function registryOf(engine: Engine & { [REGISTRY]?: Registry }): Registry {
  return (engine[REGISTRY] ??= { sites: new Map(), byLabel: new Map() });
}

/** Gives the name under which the engine keeps the method's rules. */
function register(site: MethodSite, engine: Engine): string {
  const { byLabel } = registryOf(engine);
  const { label, options } = site;
  checkMethodOptions(options, label);
  const known = byLabel.get(label) ?? [];
  const namesakes = known.includes(site) ? known.slice(0, known.indexOf(site)) : known;
  if (options.value === undefined && namesakes.some((other) => other.options.value === undefined)) {
    throw decoratorError(
      label,
      'another class of the same name has this method too, and the two would share their limits. ' +
        "Give one of them a name: @SentinelResource('name').",
    );
  }
  // The engine keeps one set of inline rules an owner, so a namesake's must not replace this method's.
  const owner = namesakes.length === 0 ? label : `${label} (${namesakes.length + 1})`;
  if (known.includes(site)) return owner;
  if (options.rules !== undefined) engine.registry.declare(owner, site.resourceName, options.rules);
  byLabel.set(label, [...namesakes, site]);
  return owner;
}

function kindOf({ label, options: { returns }, signature }: MethodSite): MethodKind | undefined {
  const { ownKind, declaredKind } = signature;
  if (returns && ownKind && returns !== ownKind) {
    throw decoratorError(label, `returns is '${returns}', but the method is async. Remove the option.`);
  }
  return returns ?? ownKind ?? declaredKind;
}

/** The plain decorators that act around the method. A handler's others belong to its route. */
function usesAround(site: MethodSite, host: object): PlainUse[] {
  const uses = usesOf([site]);
  const isFallback = ({ uses: own, classUses, options }: MethodSite): boolean =>
    [options, ...[...own, ...classUses].map((use) => use.options)].some((it) => it?.fallback === site.key);
  if (isHandler(Reflect.get(host, site.key))) return uses.filter(({ isAroundMethod }) => isAroundMethod);
  // A class's decorators are not for the method that stands in for the others.
  return site.classUses.length > 0 && allSites(host).some(isFallback) ? site.uses : uses;
}

function passThrough({ method, filled }: MethodSite): Runner {
  return (_resource, _operation, self, args, options) =>
    Reflect.apply(
      method,
      self,
      filled.length === 0 ? args : withFilled(args, filled, unprotectedEntry(options?.signal)),
    );
}

function createBinding(site: MethodSite, engine: Engine, host: object): Binding {
  const uses = usesAround(site, host);
  if (site.isImplicit && uses.length === 0) return { engine, run: passThrough(site) } as Binding;
  const owner = register(site, engine);
  const { translation, options } = declareUses(uses, { engine, owner, resource: site.resourceName });
  const twice = Object.keys(options).find((name) => site.options[name as keyof ResourceOptions] !== undefined);
  if (twice) throw decoratorError(site.label, `another decorator of the method sets ${twice} too. Keep one.`);
  const kind = kindOf(site);
  const operation = operationOf({ ...site, options: { ...site.options, ...options } }, host);
  // A stream of unknown kind is made under one admission and consumed under another, so it would settle the wrong bill.
  if (kind === undefined && !operation.hidesEntry) {
    throw decoratorError(
      site.label,
      "@SentinelEntry needs to know what the method returns. Make it async, or set returns to 'promise', " +
        "'observable' or 'sync'.",
    );
  }
  let runner = kind ? RUNNERS[kind] : unknownRunner(learn);
  const hasLookups = Object.keys(translation.lookups).length > 0;
  const binding: Binding = {
    engine,
    operation,
    resource: engine.resources.declare(site.resourceName),
    run: hasLookups ? withLookups(() => runner, translation.lookups, kind) : runner,
  };
  function learn(learnt: MethodKind): void {
    runner = RUNNERS[learnt];
    if (!hasLookups) binding.run = runner;
  }
  return binding;
}

/** Joins a method to an app, at boot or else at its first call. Throws if its options, handlers or rules are bad. */
export function bindSite(site: MethodSite, engine: Engine, host: object): Binding {
  const { sites } = registryOf(engine);
  const bindings = sites.get(site) ?? new WeakMap();
  sites.set(site, bindings);
  const prototype: object = Object.getPrototypeOf(host);
  let binding = bindings.get(prototype);
  if (!binding) bindings.set(prototype, (binding = createBinding(site, engine, host)));
  return binding;
}
