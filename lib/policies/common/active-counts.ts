import type { Attempt } from '../../kernel/attempt.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';

/** Running calls by key. It needs no limit, because a key is kept only while a call holds it. */
export class ActiveCounts {
  private readonly counts = new Map<string, number>();

  constructor(protected readonly resource: Resource) {}

  of(key: string): number {
    return this.counts.get(key) ?? 0;
  }

  /** Counts the call until it ends. */
  add(key: string, attempt: Attempt): void {
    this.counts.set(key, this.of(key) + 1);
    attempt.addPermit({ nextPermit: undefined, release: () => this.remove(key) }, this.resource);
  }

  private remove(key: string): void {
    const left = this.of(key) - 1;
    if (left === 0) this.counts.delete(key);
    else this.counts.set(key, left);
  }
}

/** The calls that are running only because a dry run let them. The enforced rule would have had their slots free. */
export class DryRunCount extends ActiveCounts {
  constructor(private readonly policy: Policy) {
    super(policy.resource);
  }

  /** Once the rule is enforced, every running call counts. */
  excess(key: string): number {
    return this.resource.runtime.isDryRun(this.policy.rule) ? this.of(key) : 0;
  }
}
