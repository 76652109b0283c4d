import { CalendarWindow } from '../../algorithms/rate/calendar-window.js';
import { Calendar, type Period } from '../../algorithms/rate/calendar.js';
import type { QuotaLimit } from '../../algorithms/rate/quota.js';
import { entriesOf, type Keys } from '../../cluster/local-rate.js';
import type { SharedRule } from '../../cluster/share.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Policy } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import type { Runtime } from '../../kernel/runtime/runtime.js';
import { wallTimeOf } from '../../kernel/time/clock.js';
import { LockOuts } from '../rate/lock-outs.js';
import { COST, INTERVAL, LIMIT, LOCK_OUT, NumberReader } from './number-reader.js';
import { keyLimiterOf, KeyRatePolicy, tableOptionsOf } from './rate-policy.js';
import type { ValidParamFlowRule } from './schema.js';
import { type Terms, VariableAllowances } from './variable-allowances.js';
import { intervalOf } from './variable-fields.js';

type Rule = ValidParamFlowRule & Pick<SharedRule, 'share'>;

interface Counts {
  readonly allowances: VariableAllowances;
  readonly lockOuts: LockOuts;
}

/** Keys with the same numbers share their terms, for this many sets of numbers. */
const MAX_SHARED_TERMS = 1000;

/** Weak, so that a group's counts go with its last rule. */
const groups = new WeakMap<Runtime, Map<string, WeakRef<Counts>>>();

function countsOf(rule: Rule, resource: Resource): Counts {
  const create = (): Counts => ({
    allowances: new VariableAllowances(keyLimiterOf(rule, rule.count), tableOptionsOf(rule, resource)),
    lockOuts: new LockOuts(rule.maxKeys, resource),
  });
  if (rule.group === undefined) return create();
  const known = groups.get(resource.runtime) ?? new Map<string, WeakRef<Counts>>();
  const name = JSON.stringify([rule.group, intervalOf(rule), rule.controlBehavior, !rule.dryRun, rule.share?.role]);
  const counts = known.get(name)?.deref() ?? create();
  groups.set(resource.runtime, known.set(name, new WeakRef(counts)));
  return counts;
}

/** A paramFlow rate whose numbers depend on the call or on the date, or whose counts are a group's. */
export class VariableRatePolicy extends KeyRatePolicy {
  override readonly isVariable = true;
  private readonly counts: Counts;
  private readonly calendar: Calendar | undefined;
  private readonly readers: Partial<Record<'limit' | 'interval' | 'cost' | 'lockOut', NumberReader>>;
  private readonly scale: ((count: number) => number) | undefined;
  private readonly variant: string;
  private readonly sharedTerms = new Map<string, Terms>();

  constructor(rule: Rule, resource: Resource, previous: Policy | undefined) {
    const counts = countsOf(rule, resource);
    super(rule, resource, previous, counts);
    this.counts = counts;
    this.calendar = rule.resets && new Calendar(rule.resets, rule.timeZone);
    this.scale = rule.share?.scale;
    const { controlBehavior, maxWaitMs, maxQueueingTimeMs, burstCount, capacity } = rule;
    this.variant = `${[controlBehavior, maxWaitMs, maxQueueingTimeMs, burstCount, capacity]}`;
    const defaultLimit = (rule.share?.fullCount ?? rule.count) || undefined;
    this.readers = {
      limit: rule.countFrom && new NumberReader(rule.countFrom, LIMIT, defaultLimit),
      interval: rule.intervalFrom && new NumberReader(rule.intervalFrom, INTERVAL),
      cost: rule.costFrom && new NumberReader(rule.costFrom, COST),
      lockOut: rule.blockForFrom && new NumberReader(rule.blockForFrom, LOCK_OUT),
    };
  }

  override keysOf(attempt: Attempt): Keys {
    const keys = this.selector.keysOf(attempt);
    if (keys === undefined) return undefined;
    const cost = this.readers.cost?.read(attempt) ?? this.rule.cost ?? 1;
    if (typeof keys === 'string' && cost === 1) return this.noteTerms(keys, attempt) ? keys : undefined;
    if (Number.isNaN(cost)) return undefined;
    const limited = [...entriesOf(keys)].filter(([key]) => this.noteTerms(key, attempt));
    return new Map(limited.map(([key, times]) => [key, times * cost]));
  }

  override limitOf(key: string): QuotaLimit {
    return this.counts.allowances.termsOf(key) ?? super.limitOf(key);
  }

  override lockMsOf(key: string): number {
    return this.counts.allowances.termsOf(key)?.lockMs ?? 0;
  }

  override recall(key: string): boolean {
    const { rule, selector } = this;
    const known = this.counts.allowances.termsOf(key);
    const limit = selector.limits?.get(key) ?? (rule.countFrom ? (known?.limit ?? NaN) : rule.count);
    const intervalMs = rule.intervalFrom ? (known?.intervalMs ?? NaN) : rule.durationInSec * 1000;
    const isKnown = limit < Number.MAX_SAFE_INTEGER && intervalMs > 0;
    // With these, the key's counter has its name in the store and can be read.
    if (isKnown) this.assign(key, limit, intervalMs, known?.lockMs ?? 0);
    else if (!rule.intervalFrom || !known) this.assign(key, Number.MAX_SAFE_INTEGER, intervalMs || 1000, 0);
    return isKnown;
  }

  /** False if the key has no limit. */
  private noteTerms(key: string, attempt: Attempt): boolean {
    const { rule, readers } = this;
    const limit = this.selector.limits?.get(key) ?? this.readLimit(attempt);
    if (!(limit < Infinity)) return false;
    const intervalMs = readers.interval?.read(attempt) ?? rule.durationInSec * 1000;
    const lockMs = readers.lockOut?.read(attempt) ?? super.lockMsOf(key);
    if (Number.isNaN(intervalMs + lockMs)) return false;
    this.assign(key, limit, intervalMs, lockMs);
    return true;
  }

  private readLimit(attempt: Attempt): number {
    const limit = this.readers.limit?.read(attempt);
    return limit === undefined ? this.rule.count : (this.scale?.(limit) ?? limit);
  }

  private assign(key: string, limit: number, intervalMs: number, lockMs: number): void {
    const { allowances } = this.counts;
    const { clock } = this.resource;
    const period = this.calendar?.periodAt(wallTimeOf(clock));
    const now = allowances.termsOf(key);
    const isSameTime = now?.intervalMs === intervalMs && now.endsAt === period?.endsAt;
    if (isSameTime && now.limit === limit && now.lockMs === lockMs && now.variant === this.variant) return;
    allowances.assign(key, this.termsFor(limit, intervalMs, lockMs, period), clock.now());
  }

  private termsFor(limit: number, intervalMs: number, lockMs: number, period: Period | undefined): Terms {
    const { sharedTerms, variant, resource } = this;
    const name = `${limit} ${intervalMs} ${lockMs} ${period?.endsAt}`;
    if (sharedTerms.has(name)) return sharedTerms.get(name)!;
    const limiter = period
      ? new CalendarWindow(limit, period, () => wallTimeOf(resource.clock))
      : keyLimiterOf(this.rule, limit, intervalMs);
    const windowSec = (period ? period.endsAt - period.startsAt : intervalMs) / 1000;
    const terms = { limiter, limit, windowSec, endsAt: period?.endsAt, intervalMs, lockMs, variant };
    if (sharedTerms.size >= MAX_SHARED_TERMS) sharedTerms.clear();
    sharedTerms.set(name, terms);
    return terms;
  }
}
