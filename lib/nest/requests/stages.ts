import { Plan } from '../../kernel/plan.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { type KindedRule, needsOf, requestPathsOf } from '../../rules/needs.js';
import type { ValidHttpOptions } from './http-options.js';
import { OWN_VALUE } from './request-reader.js';

/** One admission of a request, to its route's rules and those of `*` together. */
export interface Stage {
  readonly plan: Plan;
  /** The names of the keys that its rules read. */
  readonly keys: readonly string[];
  readonly isEmpty: boolean;
}

export interface Stages {
  /** Ahead of the guards. It only spends. */
  readonly early: Stage;
  /** In the place of `main`, for a request that a guard has rejected. It only spends. */
  readonly rejected: Stage;
  /** After the guards. Here the request counts as a call, and takes its slots. */
  readonly main: Stage;
  /** Whether `main` has to wait for the interceptors too. */
  readonly followsInterceptors: boolean;
}

export type StageName = 'early' | 'rejected' | 'main';

/** What decides how a request's rules are split between the stages. */
export interface StagedRequest {
  readonly isBodyPending: boolean;
  readonly event: WaitingEvent | undefined;
}

/** An event, which waits where a request is refused. */
export interface WaitingEvent {
  /** Whether it is to be handled now, whatever the rules say. */
  readonly isExempt: boolean;
  /** Whether it has a place in line, and will ask again. */
  readonly isInLine: boolean;
  waitsOut(rule: KindedRule, key?: string): boolean;
}

/** When all that a rule needs is known, from the earliest moment to the latest. */
const MOMENTS = ['beforeGuards', 'afterGuards', 'allowed', 'afterInterceptors'] as const;
type Moment = (typeof MOMENTS)[number];

const MOMENT_OF_ROOT: Record<string, Moment | undefined> = { user: 'allowed', values: 'afterGuards' };

export function keyNamesOf(rules: readonly KindedRule[]): string[] {
  const paths = rules.flatMap((rule) => requestPathsOf(needsOf(rule)));
  return [
    ...new Set(paths.flatMap(([root, name]) => (root === 'keys' ? name : root === 'values' ? OWN_VALUE + name : []))),
  ];
}

/** Sorts the rules of a route's resources into stages, anew whenever they change. */
export class RouteStages {
  private plans: readonly Plan[] = [];
  private usual!: Stages;
  private forEvents: Stages | undefined = undefined;
  /** Undefined if no rule may read the body. */
  private withPendingBody: Stages | undefined = undefined;

  /** @param resources The route's own and `*`, as far as it enters them. */
  constructor(
    readonly resources: readonly Resource[],
    private readonly keys: ValidHttpOptions['keys'],
  ) {
    this.refresh();
  }

  current(request: StagedRequest): Stages {
    const { resources, plans } = this;
    for (let index = 0; index < plans.length; index++) if (resources[index].plan !== plans[index]) this.refresh();
    if (request.event?.isExempt) return this.inOneStage([]);
    if (request.event !== undefined) return (this.forEvents ??= this.inOneStage(this.policies()));
    return this.withPendingBody !== undefined && request.isBodyPending ? this.withPendingBody : this.usual;
  }

  private refresh(): void {
    this.plans = this.resources.map(({ plan }) => plan);
    this.usual = this.sort(false);
    this.forEvents = undefined;
    const pending = this.sort(true);
    // A header that claims a multipart body must not get failed logins past their count.
    this.withPendingBody = pending.followsInterceptors ? { ...pending, rejected: this.usual.rejected } : undefined;
  }

  private policies(): Policy[] {
    return this.resources.flatMap((resource) => resource.policies).sort((a, b) => a.order - b.order);
  }

  /** An event that paid at one stage and waited at the next would start outside its rate. */
  private inOneStage(policies: Policy[]): Stages {
    const none = this.stageOf([]);
    return { early: none, rejected: none, main: this.stageOf(policies), followsInterceptors: false };
  }

  private sort(isBodyPending: boolean): Stages {
    const policies = this.policies();
    const at = (...moments: Moment[]): Policy[] =>
      policies.filter((policy) => moments.includes(this.momentOf(policy, isBodyPending)));
    return {
      early: this.stageOf(at('beforeGuards')),
      rejected: this.stageOf(at('afterGuards')),
      main: this.stageOf(at('afterGuards', 'allowed', 'afterInterceptors')),
      followsInterceptors: at('afterInterceptors').length > 0,
    };
  }

  private momentOf(policy: Policy, isBodyPending: boolean): Moment {
    const needs = needsOf(policy);
    const moments = requestPathsOf(needs).map(([root, name]): Moment => {
      const moment = root === 'keys' ? this.keys[name]?.stage : (MOMENT_OF_ROOT[root] ?? 'beforeGuards');
      const mayReadBody = root === 'body' || moment === 'afterGuards';
      return isBodyPending && mayReadBody ? 'afterInterceptors' : moment;
    });
    moments.push(needs.beforeGuards && !needs.origin ? 'beforeGuards' : 'allowed');
    return MOMENTS[Math.max(...moments.map((moment) => MOMENTS.indexOf(moment)))];
  }

  private stageOf(policies: Policy[]): Stage {
    const plan = this.resources[0]?.planOf(policies) ?? new Plan([]);
    const isEmpty = plan.checks.length + plan.startListeners.length === 0;
    return { plan, keys: isEmpty ? [] : keyNamesOf(policies), isEmpty };
  }
}
