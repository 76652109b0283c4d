import type { Runtime } from '../../kernel/runtime/runtime.js';
import type { SystemPolicy } from './system-policy.js';

/** How loaded the process is. */
export interface Overload {
  /** Whether an `adaptive` rule is refusing calls. Never in a dry run. */
  isShedding: boolean;
  /** How late the event loop is running, in ms. Undefined unless a system rule watches the process. */
  eventLoopDelayMs: number | undefined;
}

export function overloadOf({ inbound, mode, processMetrics, clock }: Runtime): Overload {
  const isShedding = ({ rule, adaptive }: SystemPolicy): boolean => !rule.dryRun && !!adaptive?.shedder.isShedding;
  return {
    isShedding: mode === 'enforce' && (inbound.policies as SystemPolicy[]).some(isShedding),
    eventLoopDelayMs: processMetrics.isSampling ? processMetrics.eventLoopDelayMs(clock.now()) : undefined,
  };
}
