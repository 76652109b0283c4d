import { Capacity } from '../../algorithms/overload/capacity.js';
import { HitLog, WindowSpec } from '../../algorithms/rate/hit-log.js';
import { Window } from '../../algorithms/rate/window.js';
import type { Keys } from '../../cluster/local-rate.js';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import { type Check, Denial, type Listener, Policy, type Verdict } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import type { ProcessMetrics } from '../../kernel/stats/process-metrics.js';
import type { RecentLatency } from '../../kernel/stats/recent-latency.js';
import { DryRunCount } from '../common/active-counts.js';
import { Allowances } from '../rate/allowances.js';
import { RatePolicy } from '../rate/rate-policy.js';
import { AdaptiveCheck } from './adaptive-check.js';
import type { ValidSystemRule } from './schema.js';

/** The `qps` part of a system rule. */
class InboundRate extends RatePolicy {
  readonly kind = 'system';

  /** It knows of the calls of the last second, so that loading a rule grants no fresh allowance. */
  constructor(rule: ValidSystemRule, inbound: Resource, span: WindowSpec) {
    super(rule, inbound, new Allowances(new Window(rule.qps!, span)));
    this.allowances.put('', span.addAll(new HitLog(), inbound.scope.hits), inbound.clock.now());
  }

  keysOf(): Keys {
    return '';
  }

  keyToReset(): undefined {
    return undefined;
  }
}

/** One system rule. Its resource stands for all inbound calls. */
export class SystemPolicy extends Policy<ValidSystemRule> implements Check, Listener {
  readonly kind = 'system';
  readonly adaptive: AdaptiveCheck | undefined;
  private readonly rate: InboundRate | undefined;
  private readonly latency: RecentLatency | undefined;
  private readonly capacity: Capacity | undefined;
  private processMetrics: ProcessMetrics | undefined = undefined;
  private readonly dryRunCount = new DryRunCount(this);

  constructor(rule: ValidSystemRule, inbound: Resource) {
    super(rule, inbound);
    const { runtime } = inbound;
    const span = new WindowSpec(1000, { buckets: rule.sampleCount });
    this.rate = rule.qps === undefined ? undefined : new InboundRate(rule, inbound, span);
    this.latency = rule.avgRt === undefined ? undefined : runtime.inboundLatency.copyOver(span);
    this.capacity = rule.highestSystemLoad === undefined ? undefined : new Capacity();
    this.adaptive = rule.adaptive ? new AdaptiveCheck(this, inbound) : undefined;
    if ((rule.highestSystemLoad ?? rule.highestCpuUsage ?? rule.maxEventLoopDelayMs) === undefined) return;
    if (!runtime.isClosed) (this.processMetrics = runtime.processMetrics).acquire();
  }

  join(plan: Plan): void {
    const { kind, rule, resource } = this;
    if (this.rate) Object.assign(this.rate, { rule }).join(plan);
    plan.checks.push(this);
    this.adaptive?.join(plan);
    if (this.latency ?? this.capacity) plan.responseListeners.push(this);
    // The other limits were met on arrival, and only a slot can have gone since.
    if (rule.maxThread !== undefined) plan.rechecks.push({ kind, rule, resource, check: () => this.checkSlots() });
  }

  check(_attempt: Attempt, now: number): Verdict {
    const reading = this.readingOverLimit(now);
    return this.checkSlots() ?? (reading === undefined ? undefined : new Denial(this, reading));
  }

  onResponse({ latencyMs }: Attempt, now: number): void {
    this.latency?.add(latencyMs, now);
    this.capacity?.add(latencyMs, now);
  }

  onDryRunRefusal(attempt: Attempt): void {
    if (this.rule.maxThread !== undefined) this.dryRunCount.add('', attempt);
  }

  override reset(key: string | undefined): void {
    if (key !== undefined) return;
    this.rate?.reset(undefined);
    this.latency?.forget();
    this.adaptive?.shedder.reset();
  }

  override dispose(): void {
    this.adaptive?.dispose();
    this.processMetrics?.release();
    this.processMetrics = undefined;
  }

  private checkSlots(): Denial | undefined {
    const active = this.resource.active - this.dryRunCount.excess('');
    return active >= (this.rule.maxThread ?? Infinity) ? new Denial(this, active) : undefined;
  }

  private readingOverLimit(now: number): number | undefined {
    const { latency, processMetrics, rule } = this;
    if (latency && latency.meanMs(now) > rule.avgRt!) return latency.meanMs(now);
    if (processMetrics === undefined) return undefined;
    const { load, cpuUsage } = processMetrics;
    // The load average lags by a minute and may be a neighbour's, so it only stops calls from piling up.
    if (load > (rule.highestSystemLoad ?? Infinity) && this.resource.active > this.capacity!.calls(now)) return load;
    if (cpuUsage > (rule.highestCpuUsage ?? Infinity)) return cpuUsage;
    const delayMs = processMetrics.eventLoopDelayMs(now);
    return delayMs > (rule.maxEventLoopDelayMs ?? Infinity) ? delayMs : undefined;
  }
}
