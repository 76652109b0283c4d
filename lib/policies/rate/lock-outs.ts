import { KeyTable } from '../../algorithms/key-table.js';
import type { Resource } from '../../kernel/runtime/resource.js';

/** When each locked-out key is let in again. */
export class LockOuts extends KeyTable<number> {
  constructor(maxKeys: number, resource: Resource) {
    super(maxKeys, {
      isIdle: (until, now) => until <= now,
      weightOf: (until) => until,
      onLoss: () => resource.warnOfLostKeys('locked keys', maxKeys),
    });
  }

  leftMs(key: string, now: number): number {
    return (this.get(key) ?? now) - now;
  }
}
