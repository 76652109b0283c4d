import type { Engine } from '../../core/engine.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import type { Timer } from '../../kernel/time/clock.js';
import { quote } from '../../kernel/util/text.js';

const FIRST_DELAY_MS = 1000;
const INTERVAL_MS = 60_000;
const MAX_RESOURCES = 1000;
const MAX_SHOWN = 5;

/** Sums refusals into at most one line a minute, since a line each would turn a flood into a second one. */
export class RefusalLog {
  private readonly counts = new Map<string, Map<string, number>>();
  private total = 0;
  private timer: Timer | undefined = undefined;
  private quietUntil = -Infinity;

  constructor(private readonly engine: Engine) {}

  add({ resource, kind }: BlockException): void {
    const { counts } = this;
    this.total++;
    if (!counts.has(resource) && counts.size < MAX_RESOURCES) counts.set(resource, new Map());
    const byKind = counts.get(resource);
    byKind?.set(kind, (byKind.get(kind) ?? 0) + 1);
    if (this.timer !== undefined) return;
    const { clock } = this.engine;
    this.timer = clock.setTimer(Math.max(FIRST_DELAY_MS, this.quietUntil - clock.now()), () => this.flush(), false);
  }

  flush(): void {
    if (this.total === 0) return;
    const parts = [...this.counts]
      .flatMap(([resource, byKind]) => Array.from(byKind, ([kind, count]) => ({ resource, kind, count })))
      .sort((a, b) => b.count - a.count)
      .map(({ resource, kind, count }) => `${count} by ${kind} rules${resource && ` on ${quote(resource)}`}`);
    const list = parts.slice(0, MAX_SHOWN).join(', ') + (parts.length > MAX_SHOWN ? ', and more' : '');
    const line = `Refused ${this.total} ${this.total === 1 ? 'request' : 'requests'}: ${list}.`;
    this.counts.clear();
    this.total = 0;
    this.timer?.cancel();
    this.timer = undefined;
    this.quietUntil = this.engine.clock.now() + INTERVAL_MS;
    this.engine.logger.warn(line);
  }
}
