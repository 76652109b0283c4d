import { shortKey } from '../../algorithms/key-table.js';
import type { Keys } from '../../cluster/local-rate.js';
import type { Attempt } from '../../kernel/attempt.js';
import { NOT_APPLICABLE } from '../../kernel/request-view.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { quote } from '../../kernel/util/text.js';
import { CallFilter } from '../common/call-filter.js';
import { keyOf, KeyReader, MISSING_KEY, tableKeyOf } from '../keys/key-reader.js';
import { ListedValues } from '../keys/listed-values.js';
import { keyOfItem } from './item.js';
import type { ValidParamFlowRule } from './schema.js';

/** Or a single call could push every other key out of the table. */
const MAX_LIST_LENGTH = 10_000;

function outsideRequest(name: string, path: string): string {
  return (
    `${quote(name)} was called outside any request, so its limit for each ${quote(path)} let the call pass. ` +
    'In a job, supply that value with sentinel.withRequest().'
  );
}

/** Finds a call's keys under a paramFlow rule. */
export class KeySelector {
  readonly reader: KeyReader;
  readonly filter: CallFilter | undefined;
  /** The keys that have a limit of their own. */
  readonly limits: ListedValues<number> | undefined;
  private hasWarned = false;
  private hasLackedRequest = false;

  constructor(
    private readonly rule: ValidParamFlowRule,
    private readonly resource: Resource,
  ) {
    const reader = (this.reader = new KeyReader(rule));
    const items = rule.paramFlowItemList.map(
      (item) => [tableKeyOf(reader.spell(keyOfItem(item)!)), item.count] as const,
    );
    this.limits = items.length === 0 ? undefined : new ListedValues(items);
    this.filter = CallFilter.of(rule);
  }

  keysOf(attempt: Attempt): Keys {
    if (this.filter !== undefined && !this.filter.accepts(attempt)) return undefined;
    if (this.rule.total) return '';
    const value = this.reader.read(attempt);
    if (typeof value === 'string') return shortKey(value);
    if (value === NOT_APPLICABLE) return this.skip(attempt);
    // Under a shared key, strangers could turn everybody's 401 into a 429.
    if (attempt.context.request?.isRejected && this.reader.readsRequest && keyOf(value) === undefined) return undefined;
    // Only a whole argument: a client could otherwise send an empty list in a field, and never be counted.
    if (!Array.isArray(value) || this.reader.path.length > 0) return this.keyFor(value);
    return this.keysIn(value);
  }

  private skip({ call }: Attempt): undefined {
    const { paramIdx, paramPath } = this.rule;
    if (paramIdx === undefined) {
      const { runtime, name } = this.resource;
      if (!this.hasLackedRequest) runtime.warnOnce(`no request ${name}`, outsideRequest(name, paramPath!));
      return void (this.hasLackedRequest = true);
    }
    const isPastLast = Math.max(paramIdx + 1, -paramIdx) > call.args.length;
    if (isPastLast) this.warn(`no argument ${paramIdx}`, 'pass');
  }

  private keysIn(value: unknown[]): Keys {
    if (value.length > MAX_LIST_LENGTH) {
      throw new RangeError(
        `A call to ${quote(this.resource.name)} has a list of ${value.length} keys, but a paramFlow rule takes ` +
          `at most ${MAX_LIST_LENGTH} a call. Split the call.`,
      );
    }
    const keys = new Map<string, number>();
    for (const element of value) {
      const key = element === undefined || element === null ? undefined : this.keyFor(element);
      if (key !== undefined) keys.set(key, (keys.get(key) ?? 0) + 1);
    }
    return keys;
  }

  private keyFor(value: unknown): string | undefined {
    const key = tableKeyOf(value);
    if (key !== MISSING_KEY) return key;
    const { onMissing, paramIdx, paramPath } = this.rule;
    const isObject = value !== undefined && value !== null;
    if (!this.hasWarned && (onMissing === 'share' || isObject)) {
      const place = paramPath === undefined ? `argument ${paramIdx}` : quote(paramPath);
      this.warn(
        `${isObject ? 'an object' : 'nothing'} at ${place}`,
        onMissing === 'share' ? 'share one limit' : 'pass',
      );
    }
    return onMissing === 'share' ? key : undefined;
  }

  private warn(found: string, fate: string): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    const { runtime, name } = this.resource;
    runtime.warnOnce(
      `no key ${name} ${found}`,
      `A call to ${quote(name)} has ${found}, where a paramFlow rule expects its key. Such calls ${fate}. ` +
        "Check the rule's paramIdx and paramPath.",
    );
  }
}
