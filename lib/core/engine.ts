import type { Fleet } from '../cluster/fleet.js';
import { Runtime } from '../kernel/runtime/runtime.js';
import { RuleRegistry } from '../rules/registry.js';

/** The property through which an instance with decorated methods finds its app's engine. */
export const ENGINE_SLOT = Symbol.for('nestjs-sentinel.engine-slot');

export const ENGINE = Symbol.for('nestjs-sentinel.engine');

export interface EngineSlot {
  engine: Engine | undefined;
}

/** The state of one `Sentinel`, which its parts share and its users do not see. */
export class Engine extends Runtime {
  readonly slot: EngineSlot = { engine: this };
  readonly registry = new RuleRegistry(this);
  fleet: Fleet | undefined = undefined;
}

export function engineOf(sentinel: object): Engine {
  return (sentinel as { [ENGINE]: Engine })[ENGINE];
}
