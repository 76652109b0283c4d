import { HitLog, WindowSpec } from '../../algorithms/rate/hit-log.js';

/** Two seconds, to the millisecond: a warm-up rule reads the whole second before the current one. */
export const RECENT = new WindowSpec(2000, { slots: 2000 });

/** What is counted for a resource, or one of its origins or entrances, whether or not a rule needs it yet. */
export class Scope {
  active = 0;
  hits = new HitLog();

  enter(count: number, now: number): void {
    this.active++;
    RECENT.add(this.hits, count, now);
  }

  copy(): Scope {
    return Object.assign(new Scope(), { active: this.active, hits: RECENT.addAll(new HitLog(), this.hits) });
  }

  forget(): void {
    this.hits = new HitLog();
  }

  sweep(now: number): boolean {
    return RECENT.sweep(this.hits, now) && this.active === 0;
  }
}
