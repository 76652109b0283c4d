import type { Timer } from '../../kernel/time/clock.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import type { RuleKind } from '../../policies/kind.js';
import type { Owner } from '../owner.js';
import type { RuleRegistry } from '../registry.js';
import { RuleValidationError } from '../validation.js';
import { rulesIn } from './document.js';
import { checkSize } from './limits.js';
import { DEFAULT_TIMEOUT_MS, type RuleSource } from './source.js';

const DEFAULT_INTERVAL_MS = 5000;
const RULES_STAY = 'The rules that it gave before stay in force.';

/** The document, or why it could not be had. */
type Reading = Buffer | string;

/** Failures that differ only in numbers of four or more digits, such as a port or a time, are one failure. */
function isSame(a: Reading, b: Reading): boolean {
  if (typeof a !== 'string' && typeof b !== 'string') return a.equals(b);
  return typeof a === typeof b && String(a).replace(/\d{4,}/g, '') === String(b).replace(/\d{4,}/g, '');
}

/** Keeps one owner's rules in step with one source. */
export class SourcePoller {
  private kinds: RuleKind[] = [];
  private latest: Reading = '';
  private handled: Reading = '';
  private timer: Timer | undefined;
  private polling: Promise<void> | undefined;
  private isStale = false;

  constructor(
    private readonly registry: RuleRegistry,
    readonly source: RuleSource,
    readonly owner: Owner,
    private readonly closed: AbortSignal,
  ) {
    closed.addEventListener('abort', () => this.timer?.cancel());
    if (source.editor !== undefined) registry.writable = this;
  }

  /** The first load, whose failure is the caller's. */
  async load(): Promise<void> {
    const reading = (this.latest = this.handled = await this.read());
    if (this.closed.aborted) return;
    if (typeof reading === 'string') throw new Error(reading);
    await this.apply(reading);
  }

  follow(): void {
    if (this.closed.aborted) return;
    this.pollLater();
    const watching = (async () => this.source.watch?.(() => void this.poll(), this.closed))();
    watching.catch((error) => {
      if (this.closed.aborted) return;
      this.registry.runtime.logger.warn(
        `Cannot watch ${quote(this.owner.name)}, so it is only polled: ${messageOf(error)}`,
      );
    });
  }

  private pollLater(): void {
    const { intervalMs = DEFAULT_INTERVAL_MS } = this.source;
    this.timer = this.registry.runtime.clock.setTimer(intervalMs, () => void this.poll(), false);
  }

  /** One read at a time, so that an old reply never overtakes a new one. */
  poll(): Promise<void> {
    this.isStale = true;
    return (this.polling ??= this.pollWhileStale());
  }

  private async pollWhileStale(): Promise<void> {
    this.timer?.cancel();
    while (this.isStale && !this.closed.aborted) {
      this.isStale = false;
      await this.refresh().catch((error) => {
        const reason = error instanceof RuleValidationError ? error.message : this.describe(error);
        this.registry.runtime.logger.error(`${reason}\n${RULES_STAY}`);
      });
    }
    this.polling = undefined;
    if (!this.closed.aborted) this.pollLater();
  }

  private async refresh(): Promise<void> {
    const reading = await this.read();
    const isSettled = !this.source.mayBePartial || isSame(reading, this.latest);
    this.latest = reading;
    if (this.closed.aborted || !isSettled || isSame(reading, this.handled)) return;
    const { logger } = this.registry.runtime;
    const wasDown = typeof this.handled === 'string';
    this.handled = reading;
    if (typeof reading === 'string') return logger.error(`${reading} ${RULES_STAY}`);
    if (wasDown) logger.log(`${quote(this.owner.name)} can be read again.`);
    const isApplied = await this.apply(reading);
    if (isApplied && !wasDown) logger.log(`Loaded the changed rules of ${quote(this.owner.name)}.`);
  }

  private async apply(bytes: Buffer): Promise<boolean> {
    const valid = await rulesIn(bytes, this.source, this.owner.name);
    if (this.closed.aborted) return false;
    const named = [...valid.keys()];
    for (const kind of this.kinds) if (!valid.has(kind)) valid.set(kind, []);
    this.registry.apply(this.owner, valid);
    // Only now, since the app may refuse the rules, and the old kinds then stay.
    this.kinds = named;
    return true;
  }

  private async read(): Promise<Reading> {
    const { timeoutMs = DEFAULT_TIMEOUT_MS } = this.source;
    const controller = new AbortController();
    const abort = (): void => controller.abort(new Error(`it took more than ${timeoutMs} ms`));
    const timer = this.registry.runtime.clock.setTimer(timeoutMs, abort, false);
    this.closed.addEventListener('abort', abort);
    try {
      const content = await new Promise<Uint8Array | string>((resolve, reject) => {
        // Also for a source that ignores its signal.
        controller.signal.addEventListener('abort', () => reject(controller.signal.reason));
        this.source.read(controller.signal).then(resolve, reject);
      });
      checkSize(Buffer.byteLength(content));
      return Buffer.from(content);
    } catch (error) {
      return this.describe(error);
    } finally {
      timer.cancel();
      this.closed.removeEventListener('abort', abort);
    }
  }

  private describe(error: unknown): string {
    return `Cannot read rules from ${quote(this.owner.name)}: ${messageOf(error).replace(/\.$/, '')}.`;
  }
}
