import type { Quota, QuotaLimit } from '../algorithms/rate/quota.js';
import type { Attempt } from './attempt.js';
import type { BlockKind } from './errors/exceptions.js';
import type { Deadline } from './permit.js';
import type { Plan } from './plan.js';
import type { Resource } from './runtime/resource.js';
import type { Waiter } from './waiting/waiter.js';

/** What all rules have in common, once validated. */
export interface BaseRule {
  /** The resource's name or pattern. A `system` rule has none. */
  readonly resource?: string;
  /** A label. */
  readonly id?: string;
  /** Whether `resource` is a pattern. */
  readonly regex?: boolean;
  /** Whether it only reports what it would refuse. */
  readonly dryRun?: boolean;
  /** Whether its limit holds across all instances. */
  readonly clusterMode?: boolean;
}

/** One rule at work on one resource. It takes part in calls by joining the lists of a plan. */
export abstract class Policy<Rule extends BaseRule = BaseRule> {
  /** The name of its rule's kind. */
  abstract readonly kind: string;
  /** The policy with the lowest order is asked first. */
  order = 0;

  constructor(
    public rule: Rule,
    readonly resource: Resource,
  ) {}

  abstract join(plan: Plan): void;

  /** Copies what a policy of the same lineage has counted, because an edit has moved some of its calls here. */
  borrow(_other: Policy, _now: number): void {}

  /** Forgets what was counted, for one key or for all. */
  reset(_key: string | undefined): void {}

  /** Frees memory that no longer affects a decision, and tells whether that leaves the policy as good as new. */
  sweep(_now: number): boolean {
    return true;
  }

  /** The rule is no longer in force. Calls that it admitted may still be running. */
  dispose(): void {}
}

/** A check denies a call, grants it something, or has nothing to say. */
export type Verdict = Denial | Grant | undefined;

export interface Check {
  readonly kind: BlockKind;
  readonly rule: BaseRule;
  readonly resource: Resource;
  /** Spends nothing and remembers nothing about the call, since a later check may deny it. */
  check(attempt: Attempt, now: number): Verdict;
  /** The HTTP status of a refusal. Default 503. */
  status?(attempt: Attempt): number;
  /** How long until this call would pass: 0 if it would now or if that is unknown, Infinity if never. */
  retryAfterMs?(attempt: Attempt, now: number): number;
  /** A dry run would have refused this call, which runs all the same. */
  onDryRunRefusal?(attempt: Attempt): void;
}

/** Why a check refuses a call. */
export class Denial {
  constructor(
    readonly check: Check,
    /** The reading that the rule held against its limit. */
    readonly observed?: number,
    /** The key that was refused, if the rule counts by key. */
    readonly key?: string,
    /** What the refusal itself changes, such as the start of a lock-out. */
    readonly effect?: (now: number) => void,
    /** The limit, if the client may be told of it. */
    readonly limit?: QuotaLimit,
  ) {}
}

/** What a check will give a call if all the others agree. It carries whatever the check found. */
export interface Grant {
  nextGrant: Grant | undefined;
  /** How long the call must sleep first, or `UNTIL_GATE_OPENS`. */
  readonly waitMs: number;
  readonly check: Check;
  commit(attempt: Attempt, now: number): void;
  /** What is left to the client, if the rule counts by client. */
  quota?(now: number): Quota | undefined;
}

/** The wait of a grant that cannot tell how long it will take. Its commit gives the attempt a `Gate`. */
export const UNTIL_GATE_OPENS = -2;

/** A rate, as it applies to calls that have waited: it holds them back so that their real starts keep to it. */
export interface StartLimit {
  /** False if it has refused the call, or will tell it to proceed later. */
  letsStart(waiter: Waiter, now: number): boolean;
  /** Takes in a call that has been waiting since before the rule was in force. */
  adopt(attempt: Attempt, now: number): void;
}

export interface Retrier {
  /** How long to wait before repeating a failed attempt, or undefined to give up. */
  backoffMs(attempt: Attempt, now: number): number | undefined;
}

export interface Timeout {
  readonly timeoutMs: number;
  start(attempt: Attempt): Deadline;
}

/** Hears what becomes of attempts: of all under a plan, of all on a resource, or of a single one. */
export interface Listener {
  /** Before any check is asked. */
  onArrival?(attempt: Attempt, now: number): void;
  onStart?(attempt: Attempt, now: number): void;
  /** The latency is known. For a stream, that is at its first value. */
  onResponse?(attempt: Attempt, now: number): void;
  /** The outcome is final. After a timeout or a cancellation, the body may still be running. */
  onOutcome?(attempt: Attempt, now: number): void;
  /** The body has really ended. */
  onRelease?(attempt: Attempt, now: number): void;
}

export type ListenerOf<Event extends keyof Listener> = Required<Pick<Listener, Event>>;
