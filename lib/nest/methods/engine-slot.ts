import { Inject, Optional } from '@nestjs/common';
import { type Engine, ENGINE_SLOT, type EngineSlot } from '../../core/engine.js';
import { SLOT_TOKEN, warnIfModuleIsMissing } from './missing-module.js';

/** An instance of a class with decorated methods. */
export interface Host {
  [ENGINE_SLOT]?: Partial<EngineSlot>;
}

/** Has Nest hand each instance its own app's slot, in every scope. Without the module, the class still resolves. */
export function injectSlot(prototype: object): void {
  Inject(SLOT_TOKEN)(prototype, ENGINE_SLOT);
  Optional()(prototype, ENGINE_SLOT);
  warnIfModuleIsMissing(prototype);
}

/** `useMocker()` fills the slot with a mock, which may answer to any property. */
export function isEngine(candidate: Engine | undefined): candidate is Engine {
  return typeof candidate === 'object' && candidate?.slot?.engine === candidate;
}
