import { forBroker } from '../../compat/microservices.js';
import type { Receipt } from '../transport.js';
import { onClosing } from './closing.js';

/** kafkajs itself sends at most one for each `heartbeatInterval`. */
const HEARTBEAT_EVERY_MS = 250;

export interface KafkaContext {
  getConsumer(): object;
  getHeartbeat(): () => Promise<void>;
  getMessage(): { headers?: Record<string, unknown> };
}

/** A message is committed when its handler returns, so to wait is to hold its partition. */
export class KafkaReceipt implements Receipt {
  readonly isKept = true;

  constructor(private readonly context: KafkaContext) {}

  get isEvent(): boolean {
    const { headers } = this.context.getMessage();
    return !headers?.kafka_correlationId || !headers.kafka_replyTopic;
  }

  hold(onRecalled: (reason?: unknown) => void): () => void {
    // A heartbeat fails when the group rebalances, and kafkajs rejoins once it gets that error back.
    const timer = setInterval(() => void this.context.getHeartbeat()().catch(onRecalled), HEARTBEAT_EVERY_MS);
    const stop = onClosing(this.context.getConsumer(), onRecalled);
    return () => {
      clearInterval(timer);
      stop();
    };
  }

  giveBack(reason: unknown): never {
    throw forBroker(reason ?? new Error('The message was waiting for a limit. It is left to be delivered again.'));
  }

  settle(): void {}
}
