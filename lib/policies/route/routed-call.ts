import type { Attempt } from '../../kernel/attempt.js';
import { Call, type Step } from '../../kernel/call.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import { isFailed, type Outcome } from '../../kernel/errors/outcome.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { andThen } from '../../kernel/util/promises.js';
import { quote } from '../../kernel/util/text.js';
import { RouteAttempt } from './route-attempt.js';
import type { Router, Target } from './router.js';

export function routerOf({ policies }: Resource): Router | undefined {
  return policies.filter((policy): policy is Router => policy.kind === 'route').pop();
}

/**
 * One call of `sentinel.route`. Each of its attempts enters the route's own resource, and then calls one target after
 * another. The runner is handed the targets' attempts, whose calls have the target's name as `self`.
 */
export class RoutedCall extends Call {
  private router = routerOf(this.resource) ?? noRouter(this.resource);
  private route: RouteAttempt | undefined = undefined;
  /** Where the body last started. Unless the rule is idempotent, a retry may go nowhere else. */
  private startedOn: Target | undefined = undefined;
  private failure: Attempt | undefined = undefined;
  /** The refusal that ends soonest, since one target is enough. */
  private refusal: BlockException | undefined = undefined;
  private target: Target | undefined = undefined;

  override next(): Step | Promise<Step> {
    if (this.route !== undefined) return this.tryTarget(this.route);
    return andThen(super.next(), (attempt) => attempt && this.enterRoute(attempt));
  }

  override invoke(attempt: Attempt): unknown {
    if (!attempt.isInterrupted) this.startedOn = this.target;
    return super.invoke(attempt);
  }

  override mayInterrupt(attempt: Attempt): boolean {
    return super.mayInterrupt(attempt) || super.mayInterrupt(this.attempt!);
  }

  private enterRoute(attempt: Attempt): Step | Promise<Step> {
    // The rule may have changed while the call waited.
    const router = (this.router = routerOf(this.resource) ?? this.router);
    const route = (this.route = new RouteAttempt(attempt, []));
    const pinned = router.rule.idempotent ? undefined : this.startedOn;
    try {
      route.targets.push(...(pinned ? [pinned] : router.targetsFor(attempt)));
    } catch (error) {
      // Reading a key runs the user's code.
      return this.leaveRoute('cancelled', error);
    }
    return this.moveOn(route);
  }

  private moveOn(route: RouteAttempt): Step | Promise<Step> {
    const target = route.attempt.isInterrupted ? undefined : route.targets.shift();
    if (target === undefined) return this.giveUp();
    const { operation, args, count, mayWait } = this;
    const context = this.context.inbound ? { ...this.context, inbound: false } : this.context;
    const resource = this.resource.runtime.resources.use(target.resourceName);
    this.target = target;
    route.targetCall = new Call(resource, operation, target.name, args, context, count, mayWait);
    return this.tryTarget(route);
  }

  private tryTarget(route: RouteAttempt): Step | Promise<Step> {
    return andThen(route.targetCall!.next(), (attempt) => (attempt ? route.follow(attempt) : this.leaveTarget(route)));
  }

  private leaveTarget(route: RouteAttempt): Step | Promise<Step> {
    const last = route.targetCall!.decisiveAttempt;
    if (last.outcome === 'refused') {
      const { retryAfterMs = Infinity } = last.error as BlockException;
      if (!this.refusal || retryAfterMs < (this.refusal.retryAfterMs ?? Infinity))
        this.refusal = last.error as BlockException;
      return this.moveOn(route);
    }
    if (!isFailed(last.outcome)) return this.leaveRoute(last.outcome, last.error);
    this.failure = last;
    return this.router.rule.idempotent && !last.hasEmitted ? this.moveOn(route) : this.giveUp();
  }

  private giveUp(): Step | Promise<Step> {
    return this.failure ? this.leaveRoute('failure', this.failure.error) : this.leaveRoute('refused', this.refusal);
  }

  private leaveRoute(outcome: Outcome, error: unknown): Step | Promise<Step> {
    const route = this.route!;
    this.route = undefined;
    // To the route's own rules, the refusal of every target is that of a resource inside.
    route.conclude(outcome === 'refused' ? 'inner-refusal' : outcome, error);
    if (route.attempt.outcome === 'inner-refusal') route.attempt.outcome = outcome;
    return this.next();
  }
}

function noRouter({ name }: Resource): never {
  throw new Error(`${quote(name)} has no route rule to pick a target by.`);
}
