import type { BaseRule } from '../../kernel/policy.js';
import { addressKey } from '../../kernel/util/address.js';
import { didYouMean, quote } from '../../kernel/util/text.js';
import { compilePattern } from '../../policies/common/pattern.js';
import { isRange } from '../../policies/keys/listed-values.js';
import type { Needs } from '../../policies/kind.js';
import { needsOf, requestPathsOf } from '../../rules/needs.js';
import { ALL_ROUTES, type RulesByKind } from '../../rules/registry.js';
import { type RuleProblem, RuleValidationError } from '../../rules/validation.js';
import type { MethodSite } from '../methods/method-site.js';
import { LONGEST_UNCHOSEN_WAIT_MS } from './event-options.js';
import type { HttpOptions } from './http-options.js';
import type { HandlerRoute } from './routes.js';

/** Refuses the rules that are valid by themselves, but would do nothing in this app. */
export class RuleVetting {
  /** The resources that requests enter through the stages. */
  readonly staged: ReadonlySet<string>;
  /** The event handlers that have not said what to do with a key that is over its limit. */
  private readonly undecided: ReadonlySet<string>;
  private readonly parameterCounts = new Map<string | undefined, number>();
  /** Why a name that looks like a route's is none. */
  private readonly deadEnds = new Map<string, string>();

  constructor(
    routes: readonly HandlerRoute[],
    sites: readonly MethodSite[],
    private readonly options: HttpOptions,
  ) {
    const events = routes.filter(({ isOneWay }) => isOneWay);
    this.undecided = new Set(events.flatMap(({ name, choices }) => (choices.whenKeyLimited ? [] : name)));
    for (const site of sites) {
      const count = site.signature.variadic ? Infinity : site.signature.parameterCount - site.filled.length;
      this.parameterCounts.set(site.resourceName, Math.max(count, this.parameterCounts.get(site.resourceName) ?? 0));
    }
    this.staged = new Set(routes.flatMap(({ stages }) => stages.resources.map(({ name }) => name)));
    for (const { handler, name, stages, isMethod } of routes) {
      const isSkipped = stages.resources.length === 0 && !isMethod;
      const reason = isSkipped
        ? 'its handler has @SkipSentinel'
        : `its handler counts as ${quote(name)}. Use that name`;
      for (const alias of handler.names) if (isSkipped || alias !== name) this.deadEnds.set(alias, reason);
    }
  }

  vet(rulesByKind: RulesByKind): void {
    const problems: RuleProblem[] = [];
    for (const [{ name: kind }, rules] of rulesByKind) {
      rules.forEach((rule, index) => {
        const needs = needsOf({ kind, rule });
        for (const reason of [
          ...this.keyFaults(needs),
          ...this.routeFaults(rule, needs),
          ...this.indexFaults(rule, needs),
          ...this.eventFaults(rule, needs),
        ]) {
          problems.push({ path: [kind, index], message: `The ${kind} rule for ${quote(rule.resource)} ${reason}` });
        }
      });
    }
    if (problems.length > 0) throw new RuleValidationError(problems);
  }

  private *eventFaults(rule: BaseRule, { callerWaitMs = 0 }: Needs): Iterable<string> {
    const event =
      callerWaitMs > LONGEST_UNCHOSEN_WAIT_MS && !rule.dryRun ? firstNamedBy(rule, this.undecided) : undefined;
    if (event === undefined) return;
    yield (
      `can keep one key of ${quote(event)} waiting for long, and the events behind it too. Say what to do with such ` +
      "an event: set whenKeyLimited to 'wait', 'drop' or a function that sends it elsewhere, in the handler's " +
      "@SentinelRoute or in the module's option events."
    );
  }

  private *indexFaults({ resource, regex }: BaseRule, { keys = [] }: Needs): Iterable<string> {
    const count = regex ? Infinity : (this.parameterCounts.get(resource) ?? Infinity);
    for (const { paramIdx } of keys) {
      if (paramIdx === undefined || Math.max(paramIdx + 1, -paramIdx) <= count) continue;
      yield `has paramIdx ${paramIdx}, but its method has ${count} parameter${count === 1 ? '' : 's'}. The first is 0.`;
    }
  }

  private *keyFaults(needs: Needs): Iterable<string> {
    const names = Object.keys(this.options.keys ?? {});
    for (const [root, ...rest] of requestPathsOf(needs)) {
      if (root !== 'keys' || (rest.length === 1 && names.includes(rest[0]))) continue;
      const name = rest.join('.');
      yield `reads the key ${quote(name)}, which is no function in http.keys.${didYouMean(name, names)}`;
    }
    for (const { paramIdx, paramPath, listed = [] } of needs.keys ?? []) {
      for (const value of paramIdx === undefined && paramPath === 'ip' ? listed : []) {
        if (addressKey(String(value)) !== undefined) continue;
        if (!isRange(String(value))) yield `lists ${quote(value)}, which is no address or range of addresses.`;
        else if (Number(String(value).split('/')[1]) > 64) {
          yield `lists ${quote(value)}, but an IPv6 client is known by its /64. Use that, or a wider range.`;
        }
      }
    }
  }

  private *routeFaults(rule: BaseRule, needs: Needs): Iterable<string> {
    const route = firstNamedBy(rule, this.staged);
    if (route === undefined) {
      const reason = rule.regex ? undefined : this.deadEnds.get(rule.resource!);
      if (reason !== undefined) yield `would never apply: ${reason}.`;
      return;
    }
    const isOnRoute = rule.regex ? `matches the route ${quote(route)}` : 'is on a route';
    if (needs.repeatableBody) {
      yield `${isOnRoute}, and a request cannot be repeated or sent elsewhere. Put the rule on a service's method.`;
    }
    if (needs.origin && this.options.origin === undefined) {
      yield `${isOnRoute} and needs the caller's origin. Set http.origin in SentinelModule's options.`;
    }
    if (needs.keys?.some(({ paramIdx }) => paramIdx !== undefined)) {
      yield `${isOnRoute}, which has no arguments for paramIdx. Use paramPath alone, such as 'params.id'.`;
    }
  }
}

function firstNamedBy({ resource, regex }: BaseRule, names: ReadonlySet<string>): string | undefined {
  if (!regex) return names.has(resource!) ? resource : undefined;
  const pattern = compilePattern(resource!);
  return [...names].find((name) => name !== ALL_ROUTES && pattern.test(name));
}
