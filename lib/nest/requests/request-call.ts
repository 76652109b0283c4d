import { Attempt } from '../../kernel/attempt.js';
import { Call } from '../../kernel/call.js';
import type { CallContext } from '../../kernel/context.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import type { Plan } from '../../kernel/plan.js';
import type { Check, Denial } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { RequestAttempt } from './request-attempt.js';
import type { Route } from './routes.js';
import type { StagedRequest, StageName } from './stages.js';

const NO_ARGS: readonly unknown[] = [];

/** A request at one of its stages. Nest runs the handler, so it has no body of its own. */
export class RequestCall extends Call {
  constructor(
    private readonly route: Route,
    readonly stage: StageName,
    private readonly request: StagedRequest,
    context: CallContext,
  ) {
    const [resource] = route.stages.resources;
    super(resource, route.operation, undefined, NO_ARGS, context, 1, !resource.runtime.isClosed);
  }

  override currentPlan(): Plan {
    return this.route.stages.current(this.request)[this.stage].plan;
  }

  override resourceOf(check: Check): Resource {
    return check.resource;
  }

  override waitsOut({ check, key }: Denial): boolean {
    return this.request.event?.waitsOut(check, key) ?? false;
  }

  override createAttempt(): Attempt {
    return this.stage === 'main' ? new RequestAttempt(this, this.route.stages.resources[1]) : new SpendingAttempt(this);
  }

  /**
   * A refusal knows only the rules of its own admission, but a client that comes back must pass this stage too, whose
   * last token the refused request may have spent.
   */
  lengthenWait(refusal: BlockException): void {
    const next = this.createAttempt();
    const now = this.resource.clock.now();
    const waits = next.plan.checks.map((check) => next.consult(() => check.retryAfterMs?.(next, now) ?? 0, 0));
    const longestMs = Math.ceil(Math.max(refusal.retryAfterMs!, ...waits));
    Object.assign(refusal, { retryAfterMs: longestMs === Infinity ? undefined : longestMs });
  }
}

/** It is not counted and needs no end, so that a request counts as one call. */
class SpendingAttempt extends Attempt {
  override start(now: number): void {
    this.startedAt = now;
    for (const listener of this.plan.startListeners) listener.onStart(this, now);
  }
}
