import type { Engine } from '../core/engine.js';
import type { Resource } from '../kernel/runtime/resource.js';
import type { ResourceStats } from '../kernel/stats/resource-stats.js';

const MAX_DROPPED = 10_000;
const ledgers = new WeakMap<Engine, Ledger>();

/** Remembers what has been exported, so that a resource that is dropped and called again goes on from its counts. */
export class Ledger {
  private readonly exported = new Map<string, ResourceStats>();

  private constructor(private readonly engine: Engine) {}

  /** One for all of an engine's exporters, or each would add the old counts. */
  static of(engine: Engine): Ledger {
    if (!ledgers.has(engine)) ledgers.set(engine, new Ledger(engine));
    return ledgers.get(engine)!;
  }

  /** Brings the resource's totals up to date. False if it has never been called. */
  follow({ name, stats }: Resource): boolean {
    const earlier = this.exported.get(name);
    if (earlier === stats) return true;
    if (earlier !== undefined) stats.inherit(earlier);
    else if (stats.isBlank && stats.queued === 0) return false;
    this.exported.delete(name);
    this.exported.set(name, stats);
    return true;
  }

  /** Forgets the oldest of the dropped resources. */
  prune(liveResources: number): void {
    for (const name of this.exported.keys()) {
      if (this.exported.size <= liveResources + MAX_DROPPED) return;
      if (this.engine.resources.find(name) === undefined) this.exported.delete(name);
    }
  }
}
