import type { Engine } from '../../core/engine.js';
import { quote } from '../../kernel/util/text.js';

const RUNNING_ENGINES = Symbol.for('nestjs-sentinel.running-engines');

/** Process-wide, since an instance that belongs to no app has no other way to find a logger. */
export const runningEngines = ((globalThis as { [RUNNING_ENGINES]?: Set<Engine> })[RUNNING_ENGINES] ??= new Set());

/** Silent when no app is running, as in a unit test. */
export function reportUnprotectedCall(label: string): void {
  for (const engine of runningEngines) {
    engine.warnOnce(
      `unprotected:${label}`,
      `${quote(label)} ran without protection: Nest did not build its instance, or it was called in the constructor ` +
        'or without `this`. Inject the class, or call sentinel.bind(instance).',
    );
  }
}
