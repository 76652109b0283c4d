import { trace, type Attributes } from '@opentelemetry/api';
import type { SentinelEvent } from '../../kernel/runtime/events.js';

/** Its class alone: a message may quote a key. */
function typeOf(error: unknown): string {
  return (error as object | null | undefined)?.constructor?.name || '_OTHER';
}

function describe(event: SentinelEvent): [name: string, attributes: Attributes] | undefined {
  if (event.type === 'fallback') return ['sentinel.fallback', { 'error.type': typeOf(event.error) }];
  if (event.type === 'retry') {
    const { attempt, delayMs, error } = event;
    const attributes = { 'sentinel.attempt': attempt, 'sentinel.delay_ms': delayMs, 'error.type': typeOf(error) };
    return ['sentinel.retry', attributes];
  }
  if (event.type !== 'blocked') return undefined;
  const { kind, observed, retryAfterMs } = event.error;
  return [
    'sentinel.refusal',
    {
      'sentinel.kind': kind,
      'sentinel.dry_run': event.dryRun,
      ...(observed !== undefined && { 'sentinel.observed': observed }),
      ...(retryAfterMs !== undefined && { 'sentinel.retry_after_ms': retryAfterMs }),
    },
  ];
}

export function addToActiveSpan(event: SentinelEvent): void {
  const span = trace.getActiveSpan();
  const described = span?.isRecording() && describe(event);
  if (!described) return;
  const [name, attributes] = described;
  // A request that is shed has no resource yet.
  if ('resource' in event && event.resource !== '') attributes['sentinel.resource'] = event.resource;
  span!.addEvent(name, attributes);
}
