import { dirname, join } from 'node:path';
import type { Piscina } from 'piscina';
import { detached } from '../../kernel/time/detached.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import { findModule, findTsx, isTypeScript, pathOf } from './files.js';
import { type Reply, type Request, type Task, unpack } from './wire.js';

export function findWorkerFile(): string {
  // A name that no bundle of an app has by chance.
  const file = join(dirname(pathOf(import.meta.url)), 'sentinel-worker.js');
  return findModule(file, 'Leave nestjs-sentinel out of the bundle.');
}

/**
 * One worker thread. Each is a piscina of its own, because a shared one can neither be resized nor say that the worker
 * which will take a task has started.
 */
export class Thread {
  /** Set once it can take no more tasks. Resolves when it has really ended. */
  stopped: Promise<void> | undefined = undefined;
  private piscina: Piscina<Request, Reply> | undefined = undefined;
  private readonly loaded = new Set<Task>();
  private reason: Error | undefined = undefined;
  private crash: unknown = undefined;

  constructor(
    private readonly resource: string,
    private readonly workerFile: string,
  ) {}

  has(task: Task): boolean {
    return this.loaded.has(task);
  }

  async load(task: Task): Promise<void> {
    // The CommonJS build sees no named exports of piscina.
    const { Piscina } = (await import('piscina')).default;
    if (this.stopped !== undefined) throw this.reason;
    this.piscina ??= detached(() => this.start(Piscina));
    this.open(await detached(() => this.send(task)).catch((error) => this.fail(error)));
    this.loaded.add(task);
  }

  send(request: Request): Promise<Reply> {
    return this.piscina!.run(request);
  }

  open(reply: Reply): unknown {
    if (typeof reply !== 'object') return reply;
    if (reply.length === 1) return reply[0];
    throw unpack(reply[1]);
  }

  /** Explains a rejection of `send`, once the worker has ended if that was the cause. */
  async fail(error: unknown): Promise<never> {
    if (this.stopped === undefined) throw error;
    await this.stopped;
    const cause = this.crash ?? error;
    throw this.reason ?? new Error(`A thread of ${quote(this.resource)} crashed: ${messageOf(cause)}`, { cause });
  }

  stop(reason?: Error): Promise<void> {
    this.reason ??= reason;
    // Later, because piscina may be in the middle of removing the worker.
    return (this.stopped ??= Promise.resolve().then(() => this.piscina?.destroy()));
  }

  private start(Pool: typeof Piscina): Piscina<Request, Reply> {
    const filename = this.workerFile;
    const piscina = new Pool<Request, Reply>({
      filename,
      name: 'serve',
      execArgv: isTypeScript(filename) ? ['--require', findTsx(filename, 'tsx/cjs')] : undefined,
      // With a minimum, piscina would replace a worker behind our back, by one that has loaded nothing.
      minThreads: 0,
      maxThreads: 1,
      idleTimeout: Infinity,
      recordTiming: false,
    });
    piscina.on('error', (error) => (this.crash = error));
    piscina.on('workerDestroy', () => void this.stop());
    return piscina;
  }
}
