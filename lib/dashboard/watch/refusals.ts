import type { RefusalListener } from '../../kernel/errors/refusal.js';
import type { Denial } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { maskKey, maskRule } from '../../rules/masking.js';
import type { RefusalRow, RuleData } from '../contract.js';
import { HISTORY_SEC } from './history.js';

const MAX_KEPT = 100;
/** Room for newcomers between two samples. */
const MAX_RUNS = 2 * MAX_KEPT;
const MAX_KEYS = 20;
/** Each second, this many of a rule's refusals have their key counted, and after that one in `STRIDE`. */
const READ_IN_FULL = 50;
/** A prime, so that it falls out of step with clients that take turns. */
const STRIDE = 97;

/** One rule's refusals on one resource. */
class Run {
  total = 0;
  sinceSample = 0;
  perSecond = 0;
  at = 0;
  observed: number | undefined = undefined;
  dryRun = false;
  key: string | undefined = undefined;
  readonly keys = new Map<string, number>();

  constructor(
    readonly resource: string,
    readonly kind: string,
    readonly rule: object,
  ) {}

  /** Misra and Gries's summary: a key that has more than a twentieth of the refusals is always in it. */
  countKey(key: string, weight: number): void {
    const { keys } = this;
    this.key = key;
    keys.set(key, (keys.get(key) ?? 0) + weight);
    if (keys.size <= MAX_KEYS) return;
    const least = Math.min(...keys.values());
    for (const [each, count] of keys) {
      if (count === least) keys.delete(each);
      else keys.set(each, count - least);
    }
  }
}

/** The latest refusals, summed by rule and resource, so that a flood costs a counter and crowds out nothing. */
export class Refusals implements RefusalListener {
  /** By the resource's own record of the rule's refusals. */
  private readonly runs = new Map<object, Run>();

  onRefusal({ stats, name }: Resource, { check: refuser, observed, key }: Denial, dryRun: boolean): void {
    const record = stats.byRule!.get(refuser.rule)!;
    let run = this.runs.get(record);
    if (run === undefined) {
      if (this.runs.size >= MAX_RUNS) return;
      this.runs.set(record, (run = new Run(name, refuser.kind, refuser.rule)));
    }
    run.observed = observed;
    run.dryRun = dryRun;
    const count = ++run.sinceSample;
    if (count > READ_IN_FULL && count % STRIDE !== READ_IN_FULL) return;
    if (key !== undefined) run.countKey(key, count > READ_IN_FULL ? STRIDE : 1);
  }

  sample(second: number, seconds: number): void {
    for (const run of this.runs.values()) {
      if (run.sinceSample > 0) run.at = second;
      run.total += run.sinceSample;
      run.perSecond = run.sinceSample / seconds;
      run.sinceSample = 0;
    }
    [...this.runs]
      .sort(([, a], [, b]) => byRecency(a, b))
      .forEach(
        ([record, { at }], rank) => (rank >= MAX_KEPT || at <= second - HISTORY_SEC) && this.runs.delete(record),
      );
  }

  rows(): RefusalRow[] {
    const sampled = [...this.runs.values()].filter(({ total }) => total > 0).sort(byRecency);
    return sampled.map(({ resource, kind, rule, dryRun, observed, key, perSecond, total, at }) => {
      const masked = { rule: maskRule(rule) as RuleData, key: key === undefined ? key : maskKey(key) };
      return { resource, kind, ...masked, dryRun, observed, perSecond, total, at };
    });
  }

  resourcesWithKeys(): Set<string> {
    return new Set([...this.runs.values()].flatMap(({ resource, keys }) => (keys.size > 0 ? [resource] : [])));
  }

  /** The keys that were refused most, as the rules' tables have them, and how often. */
  keysOf(name: string): [key: string, blocked: number][] {
    return [...this.runs.values()].flatMap(({ resource, keys }) => (resource === name ? [...keys] : []));
  }

  forgetKey(resource: string, key: string): void {
    for (const run of this.runs.values()) if (run.resource === resource) run.keys.delete(key);
  }
}

export function byRecency(a: { at: number; perSecond: number }, b: typeof a): number {
  return b.at - a.at || b.perSecond - a.perSecond;
}
