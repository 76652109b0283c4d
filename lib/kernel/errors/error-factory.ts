import { BLOCK_CLASSES, type BlockException, type BlockKind, type Refusal, TimeoutException } from './exceptions.js';

export interface ErrorFactory {
  block(kind: BlockKind, refusal: Refusal): BlockException;
  timeout(resource: string, timeoutMs: number): TimeoutException;
}

/** Copies what `prototype` has, down to Error, on top of `base`. */
function graft(prototype: object, base: object): object {
  if (prototype === Error.prototype) return base;
  return Object.create(graft(Object.getPrototypeOf(prototype), base), Object.getOwnPropertyDescriptors(prototype));
}

/** Makes the engine's errors, which are also instances of `Base`. */
export function createErrorFactory(Base: { prototype: object } = Error): ErrorFactory {
  const prototypes = Object.fromEntries(
    Object.entries(BLOCK_CLASSES).map(([kind, { prototype }]) => [kind, graft(prototype, Base.prototype)]),
  );
  const timeoutPrototype = graft(TimeoutException.prototype, Base.prototype);
  return {
    block(kind, refusal) {
      // Field by field, which is several times faster than Object.assign.
      const error: Refusal = Object.create(prototypes[kind]);
      error.resource = refusal.resource;
      error.rule = refusal.rule;
      error.observed = refusal.observed;
      error.retryAfterMs = refusal.retryAfterMs;
      error.status = refusal.status;
      return error as BlockException;
    },
    timeout: (resource, timeoutMs) =>
      Object.setPrototypeOf(new TimeoutException({ resource, timeoutMs }), timeoutPrototype),
  };
}
