import type { Type } from '@nestjs/common';
import { BlockException } from '../../kernel/errors/exceptions.js';
import type { ValidFlowRule } from '../../policies/flow/schema.js';
import { disguise } from '../methods/wrap-method.js';

const PROCESSOR_METADATA = 'bullmq:processor_metadata';
const POSTPONES = Symbol.for('nestjs-sentinel.postpones');
const DEFAULT_DELAY_MS = 1000;
/** Jobs come back a little faster than the rate, so that none of it goes unused. */
const SPACING_SHARE = 0.98;

interface Job {
  moveToDelayed(timestamp: number, token?: string): Promise<void>;
}

type Process = ((job: Job, token?: string, ...rest: unknown[]) => Promise<unknown>) & { [POSTPONES]?: true };

/** For each rate, when the last of the jobs that it has postponed comes back. */
const lastReturns = new WeakMap<object, number>();

/** A backlog that came back all at once would be postponed again and again, so a rate's jobs come back at that rate. */
function returnTimeOf({ kind, rule, retryAfterMs }: BlockException): number {
  const now = Date.now();
  const { grade, count, statIntervalMs, limitApp } = rule as ValidFlowRule;
  if (retryAfterMs === undefined) return now + DEFAULT_DELAY_MS * (1 + Math.random());
  if (kind !== 'flow' || grade !== 'qps' || limitApp === 'other' || rule.regex) return now + retryAfterMs;
  const returnsAt = Math.max(
    now + retryAfterMs,
    (lastReturns.get(rule) ?? 0) + (SPACING_SHARE * statIntervalMs) / count,
  );
  lastReturns.set(rule, returnsAt);
  return returnsAt;
}

function postponing(process: Process): Process {
  return async function (this: unknown, job, token, ...rest) {
    try {
      return await process.call(this, job, token, ...rest);
    } catch (error) {
      // Without a token, it was not a worker that called.
      if (!(error instanceof BlockException) || error.kind === 'authority' || token === undefined) throw error;
      await job.moveToDelayed(Math.ceil(returnTimeOf(error)), token);
      // BullMQ knows it by its name, so its package need not be loaded.
      throw Object.assign(new Error('bullmq:movedToDelayed'), { name: 'DelayedError' });
    }
  };
}

/** To be called before `@nestjs/bullmq` binds its workers. */
export function postponeRefusedJobs(types: readonly Type[]): void {
  for (const type of types.filter((candidate) => Reflect.hasMetadata(PROCESSOR_METADATA, candidate))) {
    const process: Process | undefined = type.prototype.process;
    if (process === undefined || process[POSTPONES]) continue;
    const wrapper = Object.assign(postponing(process), { [POSTPONES]: true });
    type.prototype.process = disguise(wrapper, process);
  }
}
