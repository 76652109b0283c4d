import { Attempt } from '../../kernel/attempt.js';
import { Call } from '../../kernel/call.js';
import type { CallContext } from '../../kernel/context.js';
import type { Operation } from '../../kernel/operation.js';
import type { Plan } from '../../kernel/plan.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { type KindedRule, needsOf, requestPathsOf } from '../../rules/needs.js';

/** A request is admitted twice: ahead of the app's guards, and after them. */
export type Stage = 'early' | 'late';

/** Nest runs the handler, so the engine has nothing to invoke. */
export const HANDLER: Operation = { invoke() {}, facesClient: true };

const NO_ARGS: readonly unknown[] = [];

export function isEarly(policy: KindedRule): boolean {
  const needs = needsOf(policy);
  return needs.beforeGuards === true && !needs.origin && requestPathsOf(needs).every(([root]) => root !== 'user');
}

/** A resource whose rules are split between the stages. */
export class StagedResource {
  private whole: Plan | undefined = undefined;
  private early!: Plan;
  private late!: Plan;

  constructor(readonly resource: Resource) {}

  planOf(stage: Stage): Plan {
    if (this.whole !== this.resource.plan) this.split();
    return stage === 'early' ? this.early : this.late;
  }

  private split(): void {
    const { resource } = this;
    this.whole = resource.plan;
    this.early = resource.planOf(resource.policies.filter(isEarly));
    this.late = resource.planOf(resource.policies.filter((policy) => !isEarly(policy)));
  }
}

export class StagedCall extends Call {
  constructor(
    private readonly staged: StagedResource,
    private readonly stage: Stage,
    context: CallContext,
  ) {
    super(staged.resource, HANDLER, undefined, NO_ARGS, context, 1, !staged.resource.runtime.isClosed);
  }

  override currentPlan(): Plan {
    return this.staged.planOf(this.stage);
  }

  override createAttempt(): Attempt {
    return this.stage === 'late' ? new Attempt(this) : new EarlyAttempt(this);
  }
}

/** It only spends. It is not counted and needs no end, so that a request counts as one call. */
class EarlyAttempt extends Attempt {
  override start(now: number): void {
    for (const listener of this.plan.startListeners) listener.onStart(this, now);
  }
}
