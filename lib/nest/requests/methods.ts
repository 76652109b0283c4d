import type { Engine } from '../../core/engine.js';
import { quote } from '../../kernel/util/text.js';
import { needsOf } from '../../rules/needs.js';
import type { RulesByKind } from '../../rules/registry.js';
import type { MethodSite } from '../methods/method-site.js';
import type { HttpOptions } from './http-options.js';

/** Notes what decorated methods expect of requests. Returns what warns of rules that could never see an origin. */
export function readMethods(sites: MethodSite[], engine: Engine, options: HttpOptions): (rules: RulesByKind) => void {
  engine.hasInboundCalls ||= sites.some((site) => site.options.entryType === 'IN');
  const originless = new Set(options.origin ? [] : sites.map((site) => site.resourceName));
  return (rulesByKind) => {
    for (const [{ name: kind }, rules] of rulesByKind) {
      for (const { resource } of rules.filter(
        (rule) => originless.has(rule.resource!) && needsOf({ kind, rule }).origin,
      )) {
        engine.warnOnce(
          `no origin ${resource}`,
          `The ${kind} rule for ${quote(resource)} needs the caller's origin, which a decorated method gets only ` +
            "from http.origin. Set that in SentinelModule's options.",
        );
      }
    }
  };
}
