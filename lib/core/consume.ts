import type { Resets } from '../algorithms/rate/calendar.js';
import type { Attempt } from '../kernel/attempt.js';
import { createCall } from '../kernel/call.js';
import type { BlockException } from '../kernel/errors/exceptions.js';
import { CLIENT_CALL } from '../kernel/operation.js';
import { tightestQuota } from '../kernel/tightest-quota.js';
import { type Duration, durationMs, TIME_SPAN } from '../kernel/util/duration.js';
import { checkOption, checkOptions, numberFrom, type OptionSpec, TEXT } from '../kernel/util/options.js';
import { keyOf } from '../policies/keys/key-reader.js';
import type { Engine } from './engine.js';
import { checkRateLimit, LIMIT_NUMBER, LIMIT_SETTINGS, type LimitSettings, rateRuleOf } from './plain/rate-limit.js';
import { Translation } from './plain/translation.js';
import { resetAtOf, type Usage } from './usage.js';

/** The options of `sentinel.consume`, each by itself. */
export interface ConsumeFields extends LimitSettings {
  /** The calls that are allowed in each interval. `Infinity` exempts the call. */
  limit: number;
  /** The interval. */
  per?: Duration;
  /** What is counted apart. Without it, all calls share one allowance. */
  key?: string | number | bigint;
  /** What the call costs. Default 1. With 0, it only reads. */
  cost?: number;
  /** Locks a key that is over its limit out for this long. */
  blockFor?: Duration;
}

/** What `sentinel.consume` takes. It needs either `per` or `resets`. */
export type ConsumeOptions = ConsumeFields & ({ per: Duration; resets?: never } | { resets: Resets; per?: never });

/** What `sentinel.consume` gives. */
export interface Consumption extends Usage {
  /** Whether the call was within the limit, and has been counted. */
  allowed: boolean;
  /** The limit that was given. */
  limit: number;
  /** What is left of it. */
  remaining: number;
  /** How long until the call would be allowed. 0 if it was, and Infinity if it never will be. */
  retryAfterMs: number;
}

const WHERE = 'sentinel.consume';
const MAX_RULES_EACH = 100;
const MAX_NAMES = 10_000;

const CONSUME_OPTIONS: OptionSpec<ConsumeFields> = {
  limit: LIMIT_NUMBER,
  per: TIME_SPAN,
  key: [(value) => keyOf(value) !== undefined, 'text or a number'],
  cost: numberFrom(0),
  blockFor: TIME_SPAN,
  ...LIMIT_SETTINGS,
  // Checked once for each rule, since it is slow.
  timeZone: TEXT,
};

/** Serves `sentinel.consume`. Each name gets a rule for each interval that it is used with. */
export class Consumptions {
  private readonly declared = new Map<string, Set<string>>();

  constructor(private readonly engine: Engine) {}

  async consume(name: string, options: ConsumeFields): Promise<Consumption> {
    checkOptions(WHERE, options, CONSUME_OPTIONS);
    // A key that is undefined by mistake must not put everybody under one allowance.
    if ('key' in options) checkOption(WHERE, 'key', options.key ?? null, CONSUME_OPTIONS.key);
    checkOption(WHERE, 'limit', options.limit ?? null, LIMIT_NUMBER);
    const { limit, key, cost, blockFor = 0 } = options;
    const values = { rule: this.ruleFor(name, options), limit, key, blockFor };
    const call = createCall(this.engine.resources.use(name), CLIENT_CALL, undefined, [], {
      count: cost,
      request: { values },
    });
    const admitted = call.next();
    const attempt = admitted instanceof Promise ? await admitted : admitted;
    if (attempt === undefined) return this.refusalOf(call.attempt!, limit);
    const quota = tightestQuota(attempt, undefined);
    attempt.end();
    const remaining = quota?.remaining ?? limit;
    const resetAt = resetAtOf(quota ?? {}, quota?.resetMs ?? 0, this.engine.clock);
    return { allowed: true, limit, used: quota?.used ?? 0, remaining, resetAt, retryAfterMs: 0 };
  }

  private refusalOf({ error, denial, count }: Attempt, limit: number): Consumption {
    if (denial === undefined) throw error;
    const { retryAfterMs = Infinity } = error as BlockException;
    const used = denial.limit === undefined ? 0 : (denial.observed ?? 0);
    // A call that fits and is refused has met a lock-out, or another rule.
    const remaining = used + count > limit ? Math.max(0, Math.floor(limit - used)) : 0;
    const resetAt = resetAtOf(denial.limit ?? {}, retryAfterMs, this.engine.clock);
    return { allowed: false, limit, used, remaining, resetAt, retryAfterMs };
  }

  /** The label by which a call picks its own rule among those on the resource. */
  private ruleFor(name: string, options: ConsumeFields): string {
    const { per, resets, timeZone, wait, algorithm, shared, dryRun, key, blockFor } = options;
    const settings = [
      resets ?? durationMs(per),
      timeZone,
      algorithm,
      wait,
      shared,
      dryRun,
      key === undefined,
      !blockFor,
    ];
    const label = settings.join();
    const labels = this.declared.get(name) ?? new Set();
    if (labels.has(label)) return label;
    if (labels.size >= MAX_RULES_EACH || (labels.size === 0 && this.declared.size >= MAX_NAMES)) {
      throw new RangeError(
        `${WHERE} takes at most ${MAX_NAMES} names, each with ${MAX_RULES_EACH} intervals. Put what varies in key.`,
      );
    }
    checkOption(WHERE, 'the name', name ?? null, TEXT);
    const fromCall = (): undefined => undefined;
    const plain = { ...options, name, limit: fromCall, key: key !== undefined && fromCall, cost: undefined };
    const rateLimit = { ...plain, blockFor: blockFor ? fromCall : undefined };
    checkRateLimit(WHERE, rateLimit);
    const translation = new Translation(this.engine.fleet !== undefined);
    const when = { paramPath: 'values.rule', in: [label] };
    translation.add('paramFlow', { ...rateRuleOf(WHERE, rateLimit, translation), when });
    this.engine.registry.declare(`${WHERE} ${label}`, name, translation.rules);
    this.declared.set(name, labels.add(label));
    return label;
  }
}
