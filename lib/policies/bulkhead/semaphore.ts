import type { Plan } from '../../kernel/plan.js';
import { Denial, type Verdict } from '../../kernel/policy.js';
import { Bulkhead } from './bulkhead.js';

/** Refuses when full. It reads the resource's own count, and so knows of calls that started before it was loaded. */
export class Semaphore extends Bulkhead {
  override join(plan: Plan): void {
    super.join(plan);
    plan.rechecks.push(this);
  }

  check(): Verdict {
    return this.isFull ? new Denial(this, this.resource.active - this.dryRunExcess) : undefined;
  }

  protected get isFull(): boolean {
    return this.resource.active - this.dryRunExcess >= this.workers;
  }
}
