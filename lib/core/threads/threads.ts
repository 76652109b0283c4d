import type { Attempt } from '../../kernel/attempt.js';
import type { Entry } from '../../kernel/context.js';
import { ANYTHING, checkOptions, TEXT } from '../../kernel/util/options.js';
import { quote } from '../../kernel/util/text.js';
import { STAND_IN_ID } from '../../policies/bulkhead/queue.js';
import { Owner, RANK } from '../../rules/owner.js';
import { validateInline } from '../../rules/validation.js';
import type { Engine } from '../engine.js';
import type { RunOptions } from '../run-options.js';
import { findTaskFile } from './files.js';
import { defaultSize, ThreadPool } from './thread-pool.js';

/** What `sentinel.thread` takes. */
export interface ThreadOptions {
  /** The module, as an absolute path or a file URL. `x.js` stands for `x.ts` until it has been built. */
  file: string | URL;
  /** The name of the function that it exports. Default `'default'`. */
  export?: string;
}

export type AnyFunction = (...args: never[]) => unknown;

/** Runs `F` on a worker thread, under its resource's rules. */
export interface ThreadFunction<F extends AnyFunction> {
  (...args: Parameters<F>): Promise<Awaited<ReturnType<F>>>;
  /** The same function, with options of `sentinel.run` such as `signal` and `fallback`. */
  with<Blocked = never, Rescued = never>(
    options: Omit<RunOptions<Blocked, Rescued>, 'args'>,
  ): (...args: Parameters<F>) => Promise<Awaited<ReturnType<F>> | Blocked | Rescued>;
}

/** The thread pools of one `Sentinel`. */
export class Threads {
  private readonly pools = new Map<string, ThreadPool>();

  constructor(
    private readonly run: (name: string, body: (entry: Entry) => unknown, options: RunOptions) => Promise<unknown>,
    private readonly engine: Engine,
  ) {}

  define<F extends AnyFunction>(name: string, options: ThreadOptions): ThreadFunction<F> {
    checkOptions('sentinel.thread', options ?? {}, { file: ANYTHING, export: TEXT });
    const path = findTaskFile(options?.file, name);
    const pool = this.pools.get(name) ?? this.open(name);
    const task = pool.taskFor(path, options.export ?? 'default');
    const body = (entry: Entry): Promise<unknown> => pool.run(entry as Attempt, task);
    const call = (...args: unknown[]): Promise<unknown> => this.run(name, body, { args });
    call.with = (run: RunOptions) => (...args: unknown[]) => this.run(name, body, { ...run, args });
    return call as ThreadFunction<F>;
  }

  async close(): Promise<void> {
    await Promise.all(Array.from(this.pools.values(), (pool) => pool.close()));
  }

  private open(name: string): ThreadPool {
    const { resources, registry, isClosed } = this.engine;
    const pool = new ThreadPool(resources.declare(name));
    const bulkhead = {
      id: STAND_IN_ID,
      type: 'queue',
      maxConcurrent: defaultSize(),
      maxQueued: 1000,
      maxWaitMs: 30_000,
    };
    registry.apply(new Owner('thread', RANK.DECORATOR), validateInline({ bulkhead }, name, quote(name)));
    if (isClosed) void pool.close();
    this.pools.set(name, pool);
    return pool;
  }
}
