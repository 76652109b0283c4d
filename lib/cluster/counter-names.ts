import type { Fleet } from './fleet.js';

/** The records are kept beside no resource's counts, since a pattern's are for many. */
const RECORDS = 'rules';
const MAX_ENTRIES = 20;
const LIFE_MS = 400 * 86_400_000;

/** Which counters a rule with one condition uses. */
interface Entry {
  /** The same for conditions that differ only in their order. */
  key: string;
  condition: unknown;
  id: string;
}

/** The rules that count the same thing, but for their conditions. */
export interface Family {
  readonly name: string;
  /** Each with the id that it has unless it continues another's counts. */
  readonly rules: readonly Entry[];
  overlaps(a: unknown, b: unknown): boolean;
}

/**
 * A counter's name is a hash of its rule, condition included. The store records which name each condition uses, so that
 * an edit of the condition keeps the counts, also on instances that never saw the old rule.
 */
export class CounterNames {
  /** Counts the changes of any name. */
  version = 0;
  /** Set while a name may yet change. */
  pending: Promise<void> | undefined = undefined;
  private readonly families = new Map<string, { family: Family; entries: Entry[]; isRecorded: boolean }>();

  constructor(private readonly fleet: Fleet) {}

  /** The id of each of the family's rules. */
  idsOf(family: Family): string[] {
    const known = this.families.get(family.name);
    const entries = assign(family, known?.entries ?? []);
    if (known === undefined || family.rules.some(({ key }) => !known.entries.some((entry) => entry.key === key))) {
      this.families.set(family.name, { family, entries, isRecorded: false });
      this.synchronize();
    }
    return family.rules.map((_rule, index) => entries[index].id);
  }

  synchronize(): void {
    if (this.fleet.status.store === 'connecting' || this.fleet.isDownFor(RECORDS)) return;
    const names = [...this.families].flatMap(([name, { isRecorded }]) => (isRecorded ? [] : name));
    if (names.length === 0) return;
    const done = Promise.allSettled([this.pending, ...names.map((name) => this.record(name))]).then(() => {
      if (this.pending === done) this.pending = undefined;
    });
    this.pending = done;
  }

  private async record(name: string): Promise<void> {
    const { session } = this.fleet;
    const known = Object.assign(this.families.get(name)!, { isRecorded: true });
    try {
      const stored = await session.read(RECORDS, name);
      known.entries = assign(known.family, stored === undefined ? known.entries : JSON.parse(stored));
      this.version++;
      await session.write(RECORDS, name, { text: JSON.stringify(known.entries), lifeMs: LIFE_MS });
    } catch {
      known.isRecorded = false;
    }
  }
}

/** The entries of the family's rules, and after them the most recent of the others. */
function assign({ rules, overlaps }: Family, earlier: readonly Entry[]): Entry[] {
  const ids = rules.map(({ key }) => earlier.find((entry) => entry.key === key)?.id);
  // Two conditions that once followed each other may now stand side by side.
  ids.forEach((id, index) => ids.indexOf(id) < index && (ids[index] = undefined));
  rules.forEach((rule, index) => {
    const isFree = (entry: Entry): boolean => !ids.includes(entry.id);
    ids[index] ??= earlier.find((entry) => isFree(entry) && overlaps(entry.condition, rule.condition))?.id;
    ids[index] ??= isFree(rule) ? rule.id : `${rule.id}x`;
  });
  const others = earlier.filter((entry) => !rules.some(({ key }) => key === entry.key));
  return [...rules.map((rule, index) => ({ ...rule, id: ids[index]! })), ...others.slice(0, MAX_ENTRIES)];
}
