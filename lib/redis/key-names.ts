import { shortKey } from '../algorithms/key-table.js';
import type { Counter, SharedLimit } from '../cluster/store.js';

/** What is stored under it must stay readable by every later release. */
const FORMAT = 'v1';
const SPECIAL = /[^ -~]|[%{}]/;
const EVERY_SPECIAL = new RegExp(SPECIAL, 'g');

/** Printable ASCII without braces, which would choose a slot. Different texts stay different, broken Unicode too. */
export function escapeKey(text: string): string {
  if (!SPECIAL.test(text)) return text;
  return text.replace(EVERY_SPECIAL, (char) => `%${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** What stands between a resource's scope and a key. Algorithms that cannot read each other's state differ in it. */
export function stemOf({ id, config }: SharedLimit): string {
  return `${id}:${config.family}${config.buckets ?? ''}${config.origin ? `@${config.origin}` : ''}:`;
}

export class KeyNames {
  /** A sorted set of the live instances. Their reports are in keys that begin with its name. */
  readonly instances: string;
  private readonly counters: string;

  /** @param clientPrefix ioredis adds it to keys, but not to patterns or channels. */
  constructor(
    private readonly prefix: string,
    readonly clientPrefix: string,
  ) {
    this.instances = `${prefix}:${FORMAT}:{instances}`;
    this.counters = `${prefix}:${FORMAT}:count:`;
  }

  /** Channels are not kept apart by database, as keys are. */
  channel(database: number): string {
    return `${this.clientPrefix}${this.prefix}:${FORMAT}:messages:${database}`;
  }

  /** Begins all of a resource's keys. The braces put them in one slot, so that its rules are decided together. */
  scopeOf(resource: string): string {
    return `${this.counters}{${escapeKey(shortKey(resource))}}:`;
  }

  /** For what is no count, and so outlasts a reset. */
  stateOf(resource: string, name: string): string {
    return `${this.prefix}:${FORMAT}:state:{${escapeKey(shortKey(resource))}}:${escapeKey(name)}`;
  }

  reportOf(instance: string): string {
    return `${this.instances}:${instance}`;
  }

  counterOf(resource: string, { limit, key }: Counter): string {
    return this.scopeOf(resource) + stemOf(limit) + escapeKey(key);
  }

  /** For SCAN: the counters of one resource, or of all. */
  patternOf(resource: string | undefined): string {
    const start = this.clientPrefix + (resource === undefined ? `${this.counters}{` : this.scopeOf(resource));
    return `${start.replace(/[\\*?[\]]/g, '\\$&')}*`;
  }
}
