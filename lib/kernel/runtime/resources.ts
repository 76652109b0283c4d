import { copyOfText } from '../../algorithms/key-table.js';
import { quote } from '../util/text.js';
import { Resource } from './resource.js';
import type { Runtime } from './runtime.js';

/** Names that the app makes up as it goes are kept up to this many. */
const MAX_EVICTABLE = 10_000;
/** While pattern rules are still counting their calls, they are kept up to this many. */
const MAX_COUNTING = 100_000;
const CANDIDATES_PER_EVICTION = 16;

/** Every resource by name. Those that the app declares or a rule names stay, and the others make room for new ones. */
export class Resources {
  /** Gives a resource the policies of the rules in force. */
  reconcile = (resource: Resource): void => resource.replan();
  private readonly byName = new Map<string, Resource>();
  private readonly evictable = new Set<Resource>();
  // Kept between evictions, because a new iterator would rescan the deleted entries each time.
  private candidates = this.evictable.values();

  constructor(private readonly runtime: Runtime) {}

  /** The policies of an idle resource in this list may be out of date. */
  all(): Iterable<Resource> {
    return this.byName.values();
  }

  find(name: string): Resource | undefined {
    const resource = this.byName.get(name);
    if (resource?.isStale) this.refresh(resource);
    return resource;
  }

  obtain(name: string): Resource {
    return this.find(name) ?? this.create(name);
  }

  /** For a call by name. */
  use(name: string): Resource {
    const found = this.find(name);
    if (found !== undefined) found.isRecentlyUsed = true;
    const resource = found ?? this.create(name);
    resource.isKnown = true;
    return resource;
  }

  /** For code that keeps the resource. It is never evicted. */
  declare(name: string): Resource {
    return Object.assign(this.retain(name), { isKnown: true });
  }

  /** Keeps the resource from being evicted until `release`. */
  retain(name: string): Resource {
    const resource = this.obtain(name);
    resource.retainers++;
    this.evictable.delete(resource);
    return resource;
  }

  release(resource: Resource): void {
    if (--resource.retainers === 0) this.evictable.add(resource);
  }

  /** For a change that may affect any resource. The idle ones wait for their next use, as there may be very many. */
  invalidateAll(): void {
    for (const resource of this.byName.values()) resource.isStale = true;
    for (const resource of [...this.byName.values()]) {
      const isInUse = resource.retainers + resource.active + resource.stats.queued > 0;
      if (resource.isStale && (isInUse || this.byName.size < MAX_EVICTABLE / 10)) this.refresh(resource);
    }
  }

  refresh(resource: Resource): void {
    resource.isStale = false;
    this.reconcile(resource);
  }

  private create(name: string): Resource {
    if (typeof name !== 'string' || name.trim() === '') {
      throw new TypeError(`A resource's name must be a string that is not blank, but this one is ${quote(name)}.`);
    }
    if (this.evictable.size >= MAX_EVICTABLE) this.makeRoom();
    const resource = new Resource(this.runtime, copyOfText(name));
    this.byName.set(resource.name, resource);
    this.evictable.add(resource);
    this.reconcile(resource);
    return resource;
  }

  private makeRoom(): void {
    const now = this.runtime.clock.now();
    for (let tried = 0; tried < CANDIDATES_PER_EVICTION && this.evictable.size >= MAX_EVICTABLE; tried++) {
      const candidate = this.nextCandidate();
      const isSpared = candidate.isRecentlyUsed && tried < CANDIDATES_PER_EVICTION - 1;
      candidate.isRecentlyUsed = false;
      if (!isSpared && candidate.listeners.length === 0 && candidate.sweep(now)) this.evict(candidate);
    }
    if (this.evictable.size < MAX_COUNTING) return;
    const victim = this.nextCandidate();
    if (victim.listeners.length === 0) this.evict(victim);
    this.runtime.warnOnce(
      'resources',
      `More than ${MAX_COUNTING} resource names are in use at once, so counts such as those of ${quote(victim.name)} ` +
        'are being dropped. Move what varies out of the name and into the key of a paramFlow rule.',
    );
  }

  private nextCandidate(): Resource {
    const next = this.candidates.next();
    if (!next.done) return next.value;
    this.candidates = this.evictable.values();
    return this.candidates.next().value!;
  }

  private evict(resource: Resource): void {
    this.byName.delete(resource.name);
    this.evictable.delete(resource);
    for (const policy of resource.policies) policy.dispose();
  }
}
