import type { CallContext } from '../../kernel/context.js';
import type { BlockException } from '../../kernel/errors/exceptions.js';
import { type Stage, StagedCall, type StagedResource } from './stages.js';

/**
 * A refusal knows only the rules of its own admission, but a client that comes back must pass all of the request's:
 * those that were never asked, and those whose last token this very request has spent.
 */
export function lengthenWait(
  refusal: BlockException,
  gates: readonly StagedResource[],
  stage: Stage,
  context: CallContext,
): void {
  for (const gate of gates) {
    const { checks } = gate.planOf(stage);
    if (refusal.retryAfterMs === undefined) return;
    if (checks.length === 0 || checks.some(({ rule }) => rule === refusal.rule)) continue;
    const next = new StagedCall(gate, stage, context).createAttempt();
    const now = gate.resource.clock.now();
    const waits = checks.map((check) => next.consult(() => check.retryAfterMs?.(next, now) ?? 0, 0));
    const longestMs = Math.ceil(Math.max(refusal.retryAfterMs, ...waits));
    Object.assign(refusal, { retryAfterMs: longestMs === Infinity ? undefined : longestMs });
  }
}
