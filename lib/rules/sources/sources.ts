import { setMaxListeners } from 'node:events';
import { detached } from '../../kernel/time/detached.js';
import { Owner, RANK } from '../owner.js';
import type { RuleRegistry } from '../registry.js';
import { SourcePoller } from './source-poller.js';
import { checkSource, type RuleSource } from './source.js';

/** A Sentinel's sources, from their first load to its close. */
export class Sources {
  /** Whether rules that should be in force have yet to be loaded. */
  isPending: boolean;
  private readonly pollers: SourcePoller[];
  private readonly closing = new AbortController();
  private loading: Promise<void> | undefined;

  constructor(registry: RuleRegistry, sources: readonly RuleSource[]) {
    if (!Array.isArray(sources)) throw new TypeError("sources must be a list, such as [fileSource('rules.yaml')].");
    sources.forEach(checkSource);
    setMaxListeners(Infinity, this.closing.signal);
    this.pollers = sources.map((source, index) => {
      // URLs that differ only in their query have one name.
      const isShared = sources.some((other, at) => at !== index && other.name === source.name);
      const owner = new Owner(isShared ? `${source.name} (sources[${index}])` : source.name, RANK.SOURCE + index);
      return new SourcePoller(registry, source, owner, this.closing.signal);
    });
    this.isPending = sources.length > 0;
  }

  /** Loads each source once, however often it is called. After a failure, the next call tries again. */
  async start(): Promise<void> {
    if (this.isPending) await (this.loading ??= detached(() => this.loadAll()));
  }

  close(): void {
    this.isPending = false;
    this.closing.abort();
  }

  private async loadAll(): Promise<void> {
    const results = await Promise.allSettled(this.pollers.map((poller) => poller.load()));
    this.loading = undefined;
    for (const result of results) if (result.status === 'rejected') throw result.reason;
    this.isPending = false;
    for (const poller of this.pollers) poller.follow();
  }
}
