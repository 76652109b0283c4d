import { availableParallelism } from 'node:os';
import type { Attempt } from '../../kernel/attempt.js';
import type { Plan } from '../../kernel/plan.js';
import type { Listener } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import { Link, LinkedList } from '../../kernel/util/linked-list.js';
import { quote } from '../../kernel/util/text.js';
import { type Bulkhead, bulkheadsOf } from '../../policies/bulkhead/bulkhead.js';
import { quotePath } from './files.js';
import { findWorkerFile, Thread } from './thread.js';
import type { Task } from './wire.js';

const START_LIMIT_MS = 60_000;

/** One core is left for the event loop. */
export function defaultSize(): number {
  return Math.max(1, availableParallelism() - 1);
}

/** Ends the thread when its call times out or is cancelled, at less cost than an AbortSignal. */
class Stopper implements Listener {
  constructor(public thread: Thread | undefined) {}

  onResponse(attempt: Attempt): void {
    if (attempt.isInterrupted) void this.thread?.stop();
  }
}

/** A resource's threads. Its bulkhead keeps the calls in line; they wait here only while that is not enforced. */
export class ThreadPool {
  /** Found now, so that a bundle without it stops the boot and not the first call. */
  private readonly workerFile = findWorkerFile();
  private readonly tasks: Task[] = [];
  private readonly threads = new Set<Thread>();
  private readonly idle: Thread[] = [];
  private readonly line = new LinkedList<Link & { take(thread: Thread): void }>();
  private readonly defaultSize = defaultSize();
  private plan: Plan | undefined = undefined;
  private bulkheads: Bulkhead[] = [];
  private closed: Error | undefined = undefined;

  constructor(private readonly resource: Resource) {}

  taskFor(path: string, name: string): Task {
    const known = this.tasks.find((task) => task.path === path && task.name === name);
    return known ?? this.tasks[this.tasks.push({ id: this.tasks.length, path, name }) - 1];
  }

  run(attempt: Attempt, task: Task): Promise<unknown> {
    const thread = this.idle.at(-1);
    if (thread?.has(task) && thread.stopped === undefined) return this.runOn(this.idle.pop()!, attempt, task);
    attempt.pauseTiming();
    return this.prepareAndRun(attempt, task);
  }

  async close(): Promise<void> {
    this.closed ??= new Error(`The threads of ${quote(this.resource.name)} have been closed.`);
    await Promise.all(Array.from(this.threads, (thread) => thread.stop(this.closed)));
  }

  private async prepareAndRun(attempt: Attempt, task: Task): Promise<unknown> {
    const thread = await new Promise<Thread>((take) => {
      this.line.push(Object.assign(new Link(), { take }));
      this.dispatch();
    });
    try {
      if (!thread.has(task) && !attempt.isInterrupted) await this.load(thread, task);
      if (attempt.isInterrupted) throw attempt.error;
    } catch (error) {
      this.release(thread);
      throw error;
    }
    attempt.restartTiming();
    return this.runOn(thread, attempt, task);
  }

  private async load(thread: Thread, task: Task): Promise<void> {
    const giveUp = (): void => void thread.stop(new Error(`${quotePath(task.path)} did not load within a minute.`));
    const timer = this.resource.clock.setTimer(START_LIMIT_MS, giveUp, false);
    try {
      await thread.load(task);
    } catch (error) {
      // A thread remembers a failed import, so only a new one can try again.
      await thread.stop();
      throw error;
    } finally {
      timer.cancel();
    }
  }

  private runOn(thread: Thread, attempt: Attempt, task: Task): Promise<unknown> {
    const stopper = new Stopper(thread);
    attempt.listen(stopper);
    const finish = (): void => {
      stopper.thread = undefined;
      this.release(thread);
    };
    return thread.send([task.id, ...attempt.call.args]).then(
      (reply) => {
        finish();
        return thread.open(reply);
      },
      (error) => thread.fail(error).finally(finish),
    );
  }

  private release(thread: Thread): void {
    this.idle.push(thread);
    this.dispatch();
  }

  /** Drops the threads that have ended or are too many, and hands the rest, or new ones, to the calls in line. */
  private dispatch(): void {
    const { idle, line, threads } = this;
    const size = this.size();
    for (let index = idle.length - 1; index >= 0; index--) {
      if (idle[index].stopped === undefined && threads.size <= size) continue;
      const [thread] = idle.splice(index, 1);
      threads.delete(thread);
      void thread.stop();
    }
    for (let next = line.first; next && (idle.length > 0 || threads.size < size); next = line.first) {
      line.remove(next);
      next.take(idle.pop() ?? this.add());
    }
  }

  private add(): Thread {
    const thread = new Thread(this.resource.name, this.workerFile);
    if (this.closed !== undefined) void thread.stop(this.closed);
    this.threads.add(thread);
    return thread;
  }

  private size(): number {
    if (this.plan !== this.resource.plan) {
      this.plan = this.resource.plan;
      this.bulkheads = bulkheadsOf(this.resource);
      for (const { adaptive } of this.bulkheads) adaptive?.capAt(2 * availableParallelism());
    }
    let size = this.bulkheads.length === 0 ? this.defaultSize : Infinity;
    for (const { adaptive, workers } of this.bulkheads) size = Math.min(size, adaptive?.value ?? workers);
    // A call that was admitted before the limit fell to 0 must still run.
    return Math.max(1, size);
  }
}
