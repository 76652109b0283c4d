import { PASS, REFUSED } from '../../algorithms/rate/limiter.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { Denial, type Policy, UNTIL_GATE_OPENS, type Verdict } from '../../kernel/policy.js';
import { NOT_APPLICABLE } from '../../kernel/request-view.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { hasKey, KeyReader, tableKeyOf } from '../keys/key-reader.js';
import { Bulkhead } from './bulkhead.js';
import { Ticket } from './lane.js';
import { Pool, type PoolLimits } from './pool.js';
import type { ValidBulkheadRule } from './schema.js';

/** The `id` of the rule that bounds a thread pool for as long as its resource has no other bulkhead. */
export const STAND_IN_ID = 'default-thread-pool';

export function queueLimitsOf(rule: ValidBulkheadRule): Pick<PoolLimits, 'maxQueued' | 'maxWaitMs'> {
  // With no worker, a call could only wait to be refused.
  return { maxQueued: rule.maxConcurrent === 0 ? 0 : (rule.maxQueued ?? 100), maxWaitMs: rule.maxWaitMs ?? 1000 };
}

/** A bulkhead whose calls wait for a worker. */
export class Queue extends Bulkhead implements PoolLimits {
  workersPerKey: number;
  readonly maxQueued: number;
  readonly maxWaitMs: number;
  readonly reader: KeyReader | undefined;
  private readonly pool: Pool;

  constructor(rule: ValidBulkheadRule, resource: Resource, previous: Policy | undefined) {
    super(rule, resource, previous);
    this.workersPerKey = rule.maxConcurrentPerKey ?? Infinity;
    ({ maxQueued: this.maxQueued, maxWaitMs: this.maxWaitMs } = queueLimitsOf(rule));
    this.reader = hasKey(rule) ? new KeyReader(rule) : undefined;
    this.pool = previous instanceof Queue ? previous.pool : new Pool(resource, this);
    this.pool.limits = this;
  }

  override join(plan: Plan): void {
    const isRival = (other: Policy): boolean => other !== this && other instanceof Bulkhead && !other.rule.dryRun;
    if (this.rule.id === STAND_IN_ID && this.resource.policies.some(isRival)) return;
    super.join(plan);
    plan.needsAsync = this;
  }

  check(attempt: Attempt): Verdict {
    const value = this.reader === undefined ? NOT_APPLICABLE : this.reader.read(attempt);
    const key = value === NOT_APPLICABLE ? undefined : tableKeyOf(value);
    const waitMs = this.waitOf(key);
    const isRefused = waitMs === REFUSED || (waitMs !== PASS && !attempt.call.mayWait);
    return isRefused ? this.denial() : new Ticket(this.pool, key, waitMs);
  }

  denial(): Denial {
    return new Denial(this, this.pool.active + this.pool.queued - this.dryRunExcess);
  }

  protected get isFull(): boolean {
    return !this.pool.hasWorkerFor(undefined);
  }

  private waitOf(key: string | undefined): number {
    const { pool } = this;
    if (pool.hasWorkerFor(key)) return PASS;
    if (this.resource.runtime.isDryRun(this.rule)) return pool.dryRunWait(key, this.dryRunExcess);
    return pool.hasPlaceFor(key) ? UNTIL_GATE_OPENS : REFUSED;
  }

  protected override resize(workers: number, now: number): void {
    super.resize(workers, now);
    this.pool.drain(now);
  }

  /** The calls in line go on under the rule that took over, or all at once if no bulkhead is left. */
  override dispose(): void {
    const { policies, clock } = this.resource;
    if (!policies.some((policy) => policy instanceof Bulkhead)) this.workers = this.workersPerKey = Infinity;
    this.pool.revise(clock.now());
  }
}
