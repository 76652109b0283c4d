import type { Engine } from '../../core/engine.js';
import type { Operation, Runner } from '../../kernel/operation.js';
import { runGenerator } from '../../kernel/runners/generator.js';
import { runObservable } from '../../kernel/runners/observable.js';
import { runPromise } from '../../kernel/runners/promise.js';
import { runSync } from '../../kernel/runners/sync.js';
import { type MethodKind, unknownRunner } from '../../kernel/runners/unknown.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { checkMethodOptions, decoratorError } from './check-options.js';
import type { MethodSite } from './method-site.js';
import { operationOf } from './operation.js';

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

function register(site: MethodSite, engine: Engine & { [REGISTRY]?: Registry }): Bindings {
  const { sites, byLabel } = (engine[REGISTRY] ??= { sites: new Map(), byLabel: new Map() }) as Registry;
  const known = sites.get(site);
  if (known) return known;

  const { label, options } = site;
  checkMethodOptions(options, label);
  const namesakes = byLabel.get(label) ?? [];
  if (options.value === undefined && namesakes.some((other) => other.options.value === undefined)) {
    throw decoratorError(
      label,
      'another class of the same name has this method too, and the two would share their limits. ' +
        "Give one of them a name: @SentinelResource('name').",
    );
  }
  // The engine keeps one set of inline rules an owner, so a namesake's must not replace this method's.
  const owner = namesakes.length === 0 ? label : `${label} (${namesakes.length + 1})`;
  if (options.rules !== undefined) engine.registry.declare(owner, site.resourceName, options.rules);

  const bindings: Bindings = new WeakMap();
  sites.set(site, bindings);
  byLabel.set(label, [...namesakes, site]);
  return bindings;
}

function kindOf({ label, options: { returns }, signature }: MethodSite): MethodKind | undefined {
  const { ownKind, declaredKind } = signature;
  if (returns && ownKind && returns !== ownKind) {
    throw decoratorError(label, `returns is '${returns}', but the method is async. Remove the option.`);
  }
  return returns ?? ownKind ?? declaredKind;
}

function createBinding(site: MethodSite, engine: Engine, host: object): Binding {
  const kind = kindOf(site);
  const operation = operationOf(site, host);
  // A stream of unknown kind is made under one admission and consumed under another, so it would settle the wrong bill.
  if (kind === undefined && !operation.hidesEntry) {
    throw decoratorError(
      site.label,
      "@SentinelEntry needs to know what the method returns. Make it async, or set returns to 'promise', " +
        "'observable' or 'sync'.",
    );
  }
  const learn = (learnt: MethodKind): void => void (binding.run = RUNNERS[learnt]);
  const binding: Binding = {
    engine,
    operation,
    resource: engine.resources.declare(site.resourceName),
    run: kind ? RUNNERS[kind] : unknownRunner(learn),
  };
  return binding;
}

/** Joins a method to an app, at boot or else at its first call. Throws if its options, handlers or rules are bad. */
export function bindSite(site: MethodSite, engine: Engine, host: object): Binding {
  const bindings = register(site, engine);
  const prototype: object = Object.getPrototypeOf(host);
  let binding = bindings.get(prototype);
  if (!binding) bindings.set(prototype, (binding = createBinding(site, engine, host)));
  return binding;
}
