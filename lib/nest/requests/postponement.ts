import type { ExecutionContext } from '@nestjs/common';
import { GuardsConsumer } from '@nestjs/core/guards/guards-consumer.js';
import type { RequestView } from '../../kernel/context.js';
import type { Plan } from '../../kernel/plan.js';
import type { Policy } from '../../kernel/policy.js';
import { type KeySource, NOT_APPLICABLE } from '../../policies/keys/key-reader.js';
import { needsOf, requestPathsOf } from '../../rules/needs.js';
import { patch } from './patch.js';
import type { RequestReader } from './request-reader.js';
import { isEarly, StagedResource } from './stages.js';

const ON_REJECTED = Symbol.for('nestjs-sentinel.on-rejected');

type Args = unknown[] & { [ON_REJECTED]?: () => unknown };

/** Nest tells neither a guard nor an interceptor that a later guard has rejected the call. */
export function watchGuards(): void {
  patch(GuardsConsumer.prototype, 'tryActivate', (original) => function (guards, args: Args, ...rest) {
    // Ours is the first guard, so it has been asked by the time that this returns.
    const verdict = original.call(this, guards, args, ...rest) as Promise<boolean>;
    const onRejected = args[ON_REJECTED];
    if (onRejected === undefined) return verdict;
    return verdict.catch(() => false).then(async (isAllowed) => {
      if (!isAllowed) await onRejected();
      return verdict;
    });
  });
}

/** What `listener` throws replaces the guard's answer. */
export function onGuardRejection(context: ExecutionContext, listener: () => unknown): void {
  context.getArgs<Args>()[ON_REJECTED] = listener;
}

/** Some of a resource's early rules, as an admission of their own. */
class PartialGate extends StagedResource {
  private basis: Plan | undefined = undefined;
  private part!: Plan;

  constructor(
    whole: StagedResource,
    private readonly includes: (policy: Policy) => boolean,
  ) {
    super(whole.resource);
  }

  override planOf(): Plan {
    const { resource } = this;
    if (this.basis !== resource.plan) {
      this.part = resource.planOf(resource.policies.filter((policy) => isEarly(policy) && this.includes(policy)));
      this.basis = resource.plan;
    }
    return this.part;
  }
}

const partialGates = new WeakMap<StagedResource, Map<string, PartialGate>>();

/** The early rules that read one of the keys `names`, but for those that count by one of `lacking`. */
function partOf(gate: StagedResource, names: readonly string[], lacking: readonly string[]): PartialGate {
  const parts = partialGates.get(gate) ?? new Map<string, PartialGate>();
  const id = JSON.stringify([names, lacking]);
  if (!parts.has(id)) {
    const includes = (policy: Policy): boolean =>
      requestPathsOf(needsOf(policy)).some(([root, name]) => root === 'keys' && names.includes(name)) &&
      !lacking.some((name) => (policy.rule as KeySource).paramPath === `keys.${name}`);
    partialGates.set(gate, parts.set(id, new PartialGate(gate, includes)));
  }
  return parts.get(id)!;
}

/** The request as the early rules see it. A rule whose key a guard may yet change stands aside, until they are done. */
export class Postponement implements RequestView {
  readonly names: string[] = [];

  constructor(private readonly reader: RequestReader) {}

  read(path: readonly string[]): unknown {
    const [root, name] = path;
    if (root !== 'keys' || !this.reader.awaitsGuards(name)) return this.reader.read(path);
    if (!this.names.includes(name)) this.names.push(name);
    return NOT_APPLICABLE;
  }

  /**
   * The rules that stood aside, and the request as they are to see it. A rejected request without a key is counted by
   * none: under a shared one, strangers could turn everybody's 401 into a 429.
   */
  resume(gates: readonly StagedResource[], isRejected: boolean): { gates: StagedResource[]; request: RequestView } {
    const { reader, names } = this;
    const lacking = isRejected ? names.filter((name) => !reader.hasKey(name)) : [];
    const read = (path: readonly string[]): unknown =>
      path[0] === 'keys' && isRejected && !reader.hasKey(path[1]) ? undefined : reader.read(path);
    return { gates: gates.map((gate) => partOf(gate, names, lacking)), request: { read } };
  }
}
