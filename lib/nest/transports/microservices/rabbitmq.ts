import type { EventEmitter } from 'node:events';
import type { RabbitServer } from '../../compat/microservices.js';
import type { Receipt } from '../transport.js';
import { isClosing, noteClosing, noteOpen, onClosing } from './closing.js';

const LEDGER = Symbol.for('nestjs-sentinel.ledger');
/** Without one, the broker sends a whole queue into memory. */
const DEFAULT_PREFETCH = 1000;
/** RabbitMQ closes the channel of a message that is unsettled for 30 minutes, by default. */
const LONGEST_HOLD_MS = 600_000;

interface Message {
  fields: { deliveryTag: number };
  properties: { replyTo?: string };
}

type Settle = (message: Message, ...flags: boolean[]) => void;

interface Channel extends EventEmitter, Record<'ack' | 'nack' | 'reject', Settle> {
  ackAll(): void;
  nackAll(requeue?: boolean): void;
  [LEDGER]?: Ledger;
}

export interface RabbitContext {
  getChannelRef(): Channel;
  getMessage(): Message;
}

/** Knows which of a channel's messages are settled, because settling one twice closes the channel. */
class Ledger {
  /** The highest tag that has been seen, and the tag up to which all were settled at once. */
  latestTag = 0;
  private settledThrough = 0;
  private readonly settled = new WeakSet<Message>();

  constructor(
    readonly server: RabbitServer,
    channel: Channel,
  ) {
    channel.once('close', () => noteClosing(channel));
    for (const name of ['ack', 'nack', 'reject'] as const) {
      const settle = channel[name].bind(channel);
      channel[name] = (message, ...flags) => {
        if (this.settled.has(message)) return;
        settle(message, ...flags);
        this.settled.add(message);
        if (name !== 'reject' && flags[0]) this.settledThrough = message.fields.deliveryTag;
      };
    }
    for (const name of ['ackAll', 'nackAll'] as const) {
      const settleAll = channel[name].bind(channel);
      channel[name] = (requeue?: boolean) => {
        settleAll(requeue);
        this.settledThrough = this.latestTag;
      };
    }
  }

  isSettled(message: Message): boolean {
    return this.settled.has(message) || message.fields.deliveryTag <= this.settledThrough;
  }
}

export function prepareRabbitChannel(server: RabbitServer, channel: object): void {
  noteOpen(server);
  if (server.noAck) return;
  server.options.prefetchCount ??= DEFAULT_PREFETCH;
  (channel as Channel)[LEDGER] ??= new Ledger(server, channel as Channel);
}

export class RabbitReceipt implements Receipt {
  private readonly channel: Channel;
  private readonly message: Message;
  /** Undefined with automatic acknowledgements. */
  private readonly ledger: Ledger | undefined;

  constructor(context: RabbitContext) {
    this.channel = context.getChannelRef();
    this.message = context.getMessage();
    this.ledger = this.channel[LEDGER];
    if (this.ledger) this.ledger.latestTag = Math.max(this.ledger.latestTag, this.message.fields.deliveryTag);
  }

  get isKept(): boolean {
    return this.ledger?.isSettled(this.message) === false;
  }

  get isEvent(): boolean {
    return !this.message.properties.replyTo;
  }

  hold(onRecalled: () => void): () => void {
    if (this.ledger === undefined) return () => {};
    const stops = [onClosing(this.channel, onRecalled), onClosing(this.ledger.server, onRecalled)];
    const timer = setTimeout(onRecalled, LONGEST_HOLD_MS).unref();
    return () => {
      clearTimeout(timer);
      for (const stop of stops) stop();
    };
  }

  giveBack(): void {
    // Closing the channel returns it. Any sooner, and it would come straight back.
    if (this.isOpen && !isClosing(this.ledger!.server)) this.channel.nack(this.message, false, true);
  }

  settle(how: 'handled' | 'dropped'): void {
    if (!this.isOpen) return;
    try {
      if (how === 'handled') this.channel.ack(this.message);
      else this.channel.nack(this.message, false, false);
    } catch {
      // The channel has begun to close, and the broker will deliver the message again.
    }
  }

  private get isOpen(): boolean {
    return this.isKept && !isClosing(this.channel);
  }
}
