import type { BlockKind } from '../errors/exceptions.js';
import type { Outcome } from '../errors/outcome.js';
import type { BaseRule, Check } from '../policy.js';
import { addInto, addLatency, type Histogram, merged } from './histogram.js';
import { Totals } from './totals.js';

const LATENCY_PERIOD_SEC = 10;
/** Beyond this many calls in a second, a sample is enough to know their latency. */
const TIMED_IN_FULL = 1000;
/** A prime, so that it falls out of step with callers that take turns. */
const SAMPLE_STRIDE = 17;
const EMPTY: Histogram = [];

/** Calls by what became of them. Each attempt counts once, whatever it cost. */
export interface Counts {
  /** Admitted. */
  passed: number;
  /** Refused by a rule. */
  blocked: number;
  /** Ended with a result, or with a caller's mistake. */
  succeeded: number;
  /** Ended with a failure or a timeout. */
  failed: number;
}

/** What one rule has refused on a resource. */
export interface RuleRefusals {
  /** The rule's kind. */
  kind: BlockKind;
  /** The rule as it was loaded. */
  rule: BaseRule;
  /** The calls that it refused. */
  blocked: number;
  /** What the rule would have refused in a dry run. */
  wouldBlock: number;
}

const ZEROS: Counts = { passed: 0, blocked: 0, succeeded: 0, failed: 0 };

/** A call adds to totals only. Rates are the difference between the totals at the ends of a second. */
export class ResourceStats implements Counts {
  passed = 0;
  blocked = 0;
  succeeded = 0;
  failed = 0;
  /** Calls that ended as neither a success nor a failure. */
  cancelled = 0;
  wouldBlock = 0;
  queued = 0;
  /** Bodies that are still running after their timeout or their caller's leaving. */
  overdue = 0;
  retries = 0;
  retriesDenied = 0;
  /** Events that were given up without being handled. */
  dropped = 0;
  fallbacks = 0;
  latencySumMs = 0;
  byRule: Map<BaseRule, RuleRefusals> | undefined = undefined;
  /** The calls that have gone untimed since the latest sample, which stands for them too. */
  private untimed = 0;
  /** What was counted before a reset, or by rules that are gone. */
  private past: Totals | undefined = undefined;
  private secondEndsAt = -Infinity;
  private atSecondStart = ZEROS;
  private atPreviousSecondStart = ZEROS;
  private currentLatency: Histogram = [];
  private previousLatency = EMPTY;
  private earlierLatency = EMPTY;

  started(now: number): void {
    if (now >= this.secondEndsAt) this.roll(now);
    this.passed++;
  }

  /** Takes back a call that has just been counted as passed and cancelled. */
  revoked(): void {
    this.passed--;
    this.cancelled--;
  }

  refused({ kind, rule }: Check, dryRun: boolean, now: number): void {
    if (now >= this.secondEndsAt) this.roll(now);
    let refusals = (this.byRule ??= new Map()).get(rule);
    if (refusals === undefined) this.byRule.set(rule, (refusals = { kind, rule, blocked: 0, wouldBlock: 0 }));
    if (dryRun) {
      this.wouldBlock++;
      refusals.wouldBlock++;
    } else {
      this.blocked++;
      refusals.blocked++;
    }
  }

  /** Whether this success can go untimed. */
  skipsTiming(): boolean {
    if (this.untimed === SAMPLE_STRIDE - 1 || this.passed - this.atSecondStart.passed <= TIMED_IN_FULL) return false;
    this.untimed++;
    return true;
  }

  responded(latencyMs: number, outcome: Outcome, now: number): void {
    if (now >= this.secondEndsAt) this.roll(now);
    const calls = outcome === 'success' ? 1 + this.untimed : 1;
    this.untimed -= calls - 1;
    this.latencySumMs += latencyMs * calls;
    addLatency(this.currentLatency, latencyMs, calls);
  }

  ended(outcome: Outcome, now: number): void {
    if (now >= this.secondEndsAt) this.roll(now);
    if (outcome === 'success') this.succeeded++;
    else if (outcome === 'failure' || outcome === 'timeout') this.failed++;
    else this.cancelled++;
  }

  /** The counts of the last whole second. */
  rates(now: number): Counts {
    this.sweep(now);
    const [end, start] = [this.atSecondStart, this.atPreviousSecondStart];
    return {
      passed: end.passed - start.passed,
      blocked: end.blocked - start.blocked,
      succeeded: end.succeeded - start.succeeded,
      failed: end.failed - start.failed,
    };
  }

  /** Of the last 10 to 20 seconds. */
  recentLatency(now: number): Histogram {
    this.sweep(now);
    return merged(this.previousLatency, this.currentLatency);
  }

  /** All that was ever counted, whatever has been reset since. */
  totals(): Totals {
    const totals = new Totals();
    if (this.past !== undefined) totals.add(this.past);
    totals.addCounts(this);
    addInto(addInto(totals.latency, this.earlierLatency), this.currentLatency);
    this.byRule?.forEach(({ kind, blocked, wouldBlock }) => totals.addRefusals(kind, blocked, wouldBlock));
    return totals;
  }

  /** Goes on from the totals of a resource of the same name that was dropped. */
  inherit(earlier: ResourceStats): void {
    (this.past ??= new Totals()).add(earlier.totals());
  }

  get isBlank(): boolean {
    return this.passed + this.blocked + this.wouldBlock === 0 && this.past === undefined;
  }

  keepRules(rules: readonly BaseRule[]): void {
    for (const { rule, kind, blocked, wouldBlock } of this.byRule?.values() ?? []) {
      if (rules.includes(rule)) continue;
      (this.past ??= new Totals()).addRefusals(kind, blocked, wouldBlock);
      this.byRule!.delete(rule);
    }
  }

  sweep(now: number): void {
    if (now >= this.secondEndsAt) this.roll(now);
  }

  reset(): void {
    const past = this.isBlank ? undefined : this.totals();
    Object.assign(this, new ResourceStats(), { queued: this.queued, overdue: this.overdue, past });
  }

  private roll(now: number): void {
    const second = Math.floor(now / 1000);
    const lastSecond = this.secondEndsAt / 1000 - 1;
    const totals = { passed: this.passed, blocked: this.blocked, succeeded: this.succeeded, failed: this.failed };
    this.atPreviousSecondStart = second === lastSecond + 1 ? this.atSecondStart : totals;
    this.atSecondStart = totals;
    this.secondEndsAt = (second + 1) * 1000;
    const periods = Math.floor(second / LATENCY_PERIOD_SEC) - Math.floor(lastSecond / LATENCY_PERIOD_SEC);
    if (periods === 0) return;
    this.previousLatency = EMPTY;
    if (this.currentLatency.length === 0) return;
    this.earlierLatency = merged(this.earlierLatency, this.currentLatency);
    if (periods === 1) this.previousLatency = this.currentLatency;
    this.currentLatency = [];
  }
}
