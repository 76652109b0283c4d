import { Inject, Injectable } from '@nestjs/common';
import { engineOf } from '../core/engine.js';
import { Sentinel } from '../core/sentinel.js';
import { didYouMean, quote } from '../kernel/util/text.js';
import { breakersOf } from '../policies/degrade/breaker.js';

/** A result in the form that `@nestjs/terminus` takes. */
export type HealthResult = Record<string, { status: 'up' | 'down'; [detail: string]: unknown }>;

/** Health checks for `@nestjs/terminus`. Inject it, and call its methods in `health.check([...])`. */
@Injectable()
export class SentinelHealthIndicator {
  constructor(@Inject(Sentinel) private readonly sentinel: Sentinel) {}

  /** Down while the resource's breaker is not closed. Throws if it has none, as a misspelt name would always be up. */
  breaker(resource: string, key = resource): HealthResult {
    const { resources, registry } = engineOf(this.sentinel);
    if (breakersOf(resources.obtain(resource).policies).length === 0) {
      const names = registry.effective().flatMap(({ kind, rule }) => (kind === 'degrade' ? rule.resource! : []));
      throw new Error(`${quote(resource)} has no breaker.${didYouMean(resource, names)}`);
    }
    const { breaker } = this.sentinel.stats(resource);
    return { [key]: { status: breaker === 'closed' ? 'up' : 'down', breaker } };
  }

  /** Down while an adaptive `system` rule is shedding requests. */
  shedding(key = 'shedding'): HealthResult {
    const { overload } = this.sentinel;
    return { [key]: { ...overload, status: overload.isShedding ? 'down' : 'up' } };
  }

  /** Down unless the cluster store is up. Throws if there is none. */
  store(key = 'store'): HealthResult {
    const status = this.sentinel.cluster?.status;
    if (status === undefined) throw new Error('There is no store to check. Set the option cluster.');
    return { [key]: { status: status.store === 'up' ? 'up' : 'down', instances: status.instances } };
  }
}
