import { EPSILON } from '../algorithms/rate/limiter.js';
import type { Fleet } from './fleet.js';
import type { PolicyPart } from './reservation.js';
import type { AcquireRequest, Payment } from './store.js';

/** Brings what a call has paid the store in line with what it costs, one request at a time. */
export class Adjustment implements AcquireRequest {
  action: 'charge' | 'refund' = 'charge';
  count = 0;
  refunded: Payment | undefined = undefined;
  private readonly payments: { payment: Payment; left: number }[] = [];
  private paid = 0;
  private owed = 0;
  private isAsking = false;

  constructor(
    private readonly fleet: Fleet,
    readonly resource: string,
    readonly parts: readonly PolicyPart[],
    first?: Payment,
  ) {
    if (first !== undefined) this.record(first);
  }

  settle(owed: number): void {
    this.owed = owed;
    if (this.isAsking || this.fleet.isDownFor(this.resource) || Math.abs(owed - this.paid) < EPSILON) return;
    if (owed > this.paid) return this.ask('charge', owed - this.paid, undefined);
    // The newest payment first, and each to the time that it was made, so that no later window gains by it.
    const newest = this.payments.at(-1);
    if (newest === undefined) return;
    const count = Math.min(newest.left, this.paid - owed);
    this.paid -= count;
    if ((newest.left -= count) < EPSILON) this.payments.pop();
    this.ask('refund', count, newest.payment);
  }

  granted(at: number): void {
    if (this.action === 'charge') this.record({ count: this.count, at, waitMs: 0 });
    this.isAsking = false;
    this.settle(this.owed);
  }

  /** A charge or a refund cannot be refused. */
  refused(): void {}

  /** It keeps waiting for the answer, and so sends nothing after the outage. */
  failed(): void {}

  private record(payment: Payment): void {
    this.payments.push({ payment, left: payment.count });
    this.paid += payment.count;
  }

  private ask(action: Adjustment['action'], count: number, refunded: Payment | undefined): void {
    for (const { policy, key } of this.parts) policy.refusals.delete(key);
    this.isAsking = true;
    this.action = action;
    this.count = count;
    this.refunded = refunded;
    this.fleet.session.ask(this);
  }
}
