import { createParamDecorator, type Type } from '@nestjs/common';
import { allDeclarations, ownDeclarations } from '../methods/declarations.js';
import type { RouteHandler } from './handlers.js';

const CURRENT = Symbol.for('nestjs-sentinel.signal-source');

interface SignalSource {
  readonly signal: AbortSignal;
}

/** Process-wide, because the decorator and the module may come from different builds of this package. */
const current = ((globalThis as { [CURRENT]?: { source?: SignalSource } })[CURRENT] ??= {});

const RequestSignal = createParamDecorator(() => current.source?.signal);

/** Nest reads a handler's parameters as `handle` is called, before it awaits anything. */
export function withSignalSource<T>(source: SignalSource, handle: () => T): T {
  current.source = source;
  try {
    return handle();
  } finally {
    current.source = undefined;
  }
}

export function wantsSignals(type: Type): boolean {
  return allDeclarations(type.prototype).some(({ signals }) => signals.size > 0);
}

/** Has Nest pass the request's signal where a handler has `@SentinelSignal()`. Other handlers never make one. */
export function provideSignals(handlers: readonly RouteHandler[]): void {
  for (const { type, key } of handlers) {
    if (!allDeclarations(type.prototype).some(({ signals }) => signals.has(key))) continue;
    let prototype: object = type.prototype;
    while (!Object.hasOwn(prototype, key)) prototype = Object.getPrototypeOf(prototype);
    const { signals } = ownDeclarations(prototype);
    const index = signals.get(key);
    if (index !== undefined) RequestSignal()(prototype, key, index);
    // The parameter is Nest's to fill now, so it needs no @SentinelResource.
    signals.delete(key);
  }
}
