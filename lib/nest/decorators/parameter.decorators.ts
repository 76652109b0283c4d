import { ownDeclarations, PARAMETER_DECORATORS, type ParameterKind } from '../methods/declarations.js';

function fillWith(kind: ParameterKind): ParameterDecorator {
  const decorator = PARAMETER_DECORATORS[kind];
  return (target, key, index) => {
    if (key === undefined || typeof target === 'function') {
      throw new TypeError(`${decorator} in ${(target as { name: string }).name} needs a method of the instance.`);
    }
    const { className, [kind]: positions } = ownDeclarations(target);
    if (positions.has(key)) {
      throw new TypeError(`${decorator} is on two parameters of ${className}.${String(key)}. Keep one.`);
    }
    positions.set(key, index);
  };
}

/**
 * Gives a parameter of a `@SentinelResource` method the attempt's `AbortSignal`. Handlers and rules get the arguments
 * without it. A signal that the caller passes in its place cancels the call.
 */
export function SentinelSignal(): ParameterDecorator {
  return fillWith('signals');
}

/**
 * Gives a parameter of a `@SentinelResource` method the attempt's `Entry`, so that it can `settle` its real cost.
 * Handlers and rules get the arguments without it. Without the module it is an entry that does nothing.
 */
export function SentinelEntry(): ParameterDecorator {
  return fillWith('entries');
}
