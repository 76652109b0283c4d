import { ENGINE_SLOT } from '../../core/engine.js';
import { type Binding, bindSite } from './binding.js';
import { type Host, isEngine } from './engine-slot.js';
import { callerSignal, unprotectedEntry, withFilled, withoutFilled } from './filled-arguments.js';
import type { MethodSite } from './method-site.js';
import type { Method } from './signature.js';
import { reportUnprotectedCall } from './unprotected-calls.js';

function bindingFor(site: MethodSite, host: Host | undefined): Binding | undefined {
  const engine = host?.[ENGINE_SLOT]?.engine;
  const { recent } = site;
  if (recent !== undefined && recent.engine === engine && !site.variesByClass) return recent;
  if (host && isEngine(engine)) return (site.recent = bindSite(site, engine, host));
  reportUnprotectedCall(site.label);
  return undefined;
}

function plainWrapper(site: MethodSite): Method {
  return function (...args) {
    const binding = bindingFor(site, this as Host);
    if (binding === undefined) return site.method.apply(this, args);
    return binding.run(binding.resource, binding.operation, this, args);
  };
}

function fillingWrapper(site: MethodSite): Method {
  const { filled } = site;
  const signalIndex = filled.find(({ isSignal }) => isSignal)?.index;
  return function (...passed) {
    const binding = bindingFor(site, this as Host);
    const signal = callerSignal(passed, signalIndex);
    const args = withoutFilled(passed, filled);
    if (binding === undefined) return site.method.apply(this, withFilled(args, filled, unprotectedEntry(signal)));
    return binding.run(binding.resource, binding.operation, this, args, signal && { signal });
  };
}

/** The function that takes a decorated method's place. To Nest and to other decorators it looks like the method. */
export function wrapMethod(site: MethodSite): Method {
  const { method, filled } = site;
  return disguise((filled.length === 0 ? plainWrapper : fillingWrapper)(site), method);
}

/** Gives a wrapper the name, the properties and the metadata of the method that it replaces. */
export function disguise<Wrapper extends object>(wrapper: Wrapper, method: (...args: never[]) => unknown): Wrapper {
  Object.defineProperties(Object.assign(wrapper, method), {
    name: { value: method.name },
    length: { value: method.length },
  });
  // Routes, guards and schedules that were declared below this decorator live on the function that it replaces.
  for (const key of Reflect.getOwnMetadataKeys(method)) {
    Reflect.defineMetadata(key, Reflect.getOwnMetadata(key, method), wrapper);
  }
  return wrapper;
}
