import { detached } from '../kernel/time/detached.js';

const TICKS_PER_TIMEOUT = 20;
/** A stall of this process counts as one tick however long it lasts, so Redis always has this many turns to answer. */
const FEWEST_TICKS = 4;

export interface Watch {
  readonly dueAt: number;
  readonly firstTick: number;
  expired(): void;
}

/** Times replies out, in real time, without blaming Redis for a busy event loop. */
export class Watchdog {
  private readonly tickMs: number;
  private readonly watches = new Set<Watch>();
  private ticks = 0;
  private interval: NodeJS.Timeout | undefined;

  constructor(timeoutMs: number) {
    this.tickMs = timeoutMs / TICKS_PER_TIMEOUT;
  }

  watch(limitMs: number, expired: () => void): Watch {
    // A tick early, because it is noticed up to a tick late.
    const watch = { dueAt: performance.now() + limitMs - this.tickMs, firstTick: this.ticks, expired };
    this.watches.add(watch);
    // After the poll phase, which reads the replies that arrived meanwhile.
    this.interval ??= detached(() => setInterval(() => setImmediate(() => this.tick()), this.tickMs));
    return watch;
  }

  /** False if it had ended already. */
  end(watch: Watch): boolean {
    return this.watches.delete(watch);
  }

  /** Rejects with `late()` unless `reply` settles in time. */
  limit<T>(reply: Promise<T>, limitMs: number, late: () => Error): Promise<T> {
    return new Promise((resolve, reject) => {
      const watch = this.watch(limitMs, () => reject(late()));
      reply.then(resolve, reject).finally(() => this.end(watch));
    });
  }

  expireAll(): void {
    for (const watch of [...this.watches]) if (this.end(watch)) watch.expired();
    this.restIfIdle();
  }

  private tick(): void {
    const now = performance.now();
    this.ticks++;
    for (const watch of this.watches) {
      if (now >= watch.dueAt && this.ticks - watch.firstTick >= FEWEST_TICKS && this.end(watch)) watch.expired();
    }
    this.restIfIdle();
  }

  private restIfIdle(): void {
    if (this.watches.size > 0) return;
    clearInterval(this.interval);
    this.interval = undefined;
  }
}
