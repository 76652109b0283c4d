import { shortKey } from '../../algorithms/key-table.js';
import { localOf, SharedRatePolicy } from '../../cluster/shared-rate-policy.js';
import type { Engine } from '../../core/engine.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { KeyRatePolicy } from '../../policies/param-flow/rate-policy.js';
import { isMask, maskKey } from '../../rules/masking.js';
import type { KeyRow } from '../contract.js';
import type { Refusals } from './refusals.js';

export const MAX_KEYS_SHOWN = 20;
/** A look at a table reads this many of its keys, so that it costs the same however large the table is. */
const SAMPLED = 2000;

function sampleOf(table: Map<string, unknown> | undefined, size: number): string[] {
  const keys: string[] = [];
  for (const key of table?.keys() ?? []) if (keys.push(key) > size) return keys.slice(0, size);
  return keys;
}

/** The policies that hold the keys of paramFlow rates in this process. */
function keyRatesOf(resource: Resource | undefined): KeyRatePolicy[] {
  return (resource?.policies ?? []).map(localOf).filter((policy) => policy instanceof KeyRatePolicy);
}

export function byHeat(a: KeyRow, b: KeyRow): number {
  return Math.sign(b.lockedMs) - Math.sign(a.lockedMs) || b.blocked - a.blocked || b.used - a.used;
}

/** The hottest keys of paramFlow rules. They leave this file masked only. */
export class Keys {
  constructor(
    private readonly engine: Engine,
    private readonly refusals: Refusals,
  ) {}

  /** Of one resource or, going by refusals alone, of all. */
  hottest(name: string | undefined): KeyRow[] {
    const names = name === undefined ? this.refusals.resourcesWithKeys() : [name];
    const rows = [...names].flatMap((each) => this.rowsOf(each, name === undefined ? 0 : SAMPLED));
    return rows
      .sort(byHeat)
      .slice(0, MAX_KEYS_SHOWN)
      .map((row) => ({ ...row, key: maskKey(row.key) }));
  }

  /** The masks that a key has in the resource's tables, given in full or masked. */
  masksOf(name: string, key: string): string[] {
    if (isMask(key)) return [key];
    const policies = keyRatesOf(this.engine.resources.find(name));
    return [...new Set([maskKey(shortKey(key)), ...policies.map((policy) => maskKey(policy.keyToReset(key) ?? ''))])];
  }

  /** Ends the key's lock-out and forgets its calls. Tells whether this instance knew it. */
  async unlock(name: string, mask: string): Promise<boolean> {
    const resource = this.engine.resources.find(name);
    const start = mask.slice(0, mask.indexOf('…'));
    const known = keyRatesOf(resource).flatMap(({ lockOuts, allowances }) => [lockOuts, allowances.table]);
    const candidates = this.refusals.keysOf(name).map(([key]) => key);
    for (const table of known) table?.forEach((_value, key) => key.startsWith(start) && candidates.push(key));
    const key = candidates.find((candidate) => maskKey(candidate) === mask);
    if (key === undefined || resource === undefined) return false;
    this.refusals.forgetKey(name, key);
    await this.forget(resource, key);
    return true;
  }

  private async forget(resource: Resource, key: string): Promise<void> {
    for (const policy of keyRatesOf(resource)) policy.forget(key);
    const shared = resource.policies
      .filter((policy) => policy instanceof SharedRatePolicy)
      .filter(({ kind }) => kind === 'paramFlow');
    const { fleet } = this.engine;
    if (shared.length === 0 || fleet === undefined || fleet.isDownFor(resource.name)) return;
    await Promise.all(shared.map((policy) => policy.forgetInStore(key)));
    // A refusal that was on its way may have locked the key again.
    for (const policy of keyRatesOf(resource)) policy.forget(key);
    for (const policy of shared) policy.refusals.delete(key);
  }

  private rowsOf(resource: string, sampled: number): KeyRow[] {
    const now = this.engine.clock.now();
    const rows = new Map<string, KeyRow>();
    const rowOf = (key: string): KeyRow => {
      if (!rows.has(key)) rows.set(key, { resource, key, used: 0, blocked: 0, lockedMs: 0 });
      return rows.get(key)!;
    };
    for (const [key, blocked] of this.refusals.keysOf(resource)) rowOf(key).blocked += blocked;
    for (const { allowances, lockOuts } of keyRatesOf(this.engine.resources.find(resource))) {
      for (const key of [...sampleOf(allowances.table, sampled), ...sampleOf(lockOuts, sampled)]) rowOf(key);
      for (const row of rows.values()) {
        const state = allowances.find(row.key);
        if (state !== undefined) row.used = Math.max(row.used, allowances.limiterOf(row.key).used(state, now));
        row.lockedMs = Math.max(row.lockedMs, lockOuts?.leftMs(row.key, now) ?? 0);
      }
    }
    return [...rows.values()].filter(({ used, blocked, lockedMs }) => used + blocked + lockedMs > 0);
  }
}
