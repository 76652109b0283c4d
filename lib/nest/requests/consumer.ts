import type { ExecutionContext } from '@nestjs/common';
import { TimeoutException } from '../../kernel/errors/exceptions.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import { type KindedRule, needsOf } from '../../rules/needs.js';
import type { SentinelError } from '../transports/public-error.js';
import { Backlog, MAIN_LINE } from './backlog.js';
import type { EventDelivery } from './event-delivery.js';
import type { LimitChoice } from './event-options.js';
import { RequestScope } from './request-scope.js';
import type { Requests } from './requests.js';
import type { HandlerRoute } from './routes.js';
import type { WaitingEvent } from './stages.js';

const DEFAULT_MAX_WAITING = 10_000;
const LOG_INTERVAL_MS = 10_000;
const SHUTDOWN = { concurrency: 16, longestMs: 30_000 };

/** What all the events of one handler share. */
export class Consumer {
  readonly backlog: Backlog;
  /** The events that are waiting, and that no broker would deliver again. */
  readonly waiting = new Set<EventDelivery>();
  private readonly ruleNames = new WeakMap<object, string | undefined>();
  private rulesNamed = 0;
  private loggedAt = -Infinity;

  constructor(
    private readonly requests: Requests,
    private readonly route: HandlerRoute,
  ) {
    this.backlog = new Backlog(route.stages.resources);
  }

  get isClosing(): boolean {
    return this.requests.isClosing;
  }

  get hasRoom(): boolean {
    return this.backlog.size < (this.requests.events.maxWaiting ?? DEFAULT_MAX_WAITING);
  }

  open(context: ExecutionContext, event: WaitingEvent): RequestScope {
    return new RequestScope(this.requests, this.route, context, event);
  }

  /** A rule on some of the calls has lines of its own, so that it holds up no others. */
  lineOf(rule: KindedRule, key = ''): string {
    const name = this.nameOf(rule);
    return name === undefined ? MAIN_LINE : `${name} ${key}`;
  }

  choiceFor(cause: KindedRule | TimeoutException): LimitChoice {
    const { whenLimited, whenKeyLimited } = this.route.choices;
    if (cause instanceof TimeoutException) return whenLimited ?? 'drop';
    const choice = (this.nameOf(cause) === undefined ? whenLimited : whenKeyLimited) ?? 'wait';
    // Waiting makes nobody allowed.
    return cause.kind === 'authority' && choice === 'wait' ? 'drop' : choice;
  }

  async noteDropped(error: SentinelError, context: ExecutionContext): Promise<void> {
    const { engine, events } = this.requests;
    const { stats } = this.route.stages.resources[0];
    stats.dropped++;
    if (engine.clock.now() - this.loggedAt >= LOG_INTERVAL_MS) {
      this.loggedAt = engine.clock.now();
      const full = this.hasRoom ? '' : ` ${this.backlog.size} are waiting, which is all that events.maxWaiting allows.`;
      const line = `Dropped an event of ${quote(this.route.name)} (${stats.dropped} so far): ${error.detail}.${full}`;
      engine.logger[this.choiceFor(error) === 'drop' ? 'warn' : 'error'](line);
    }
    try {
      await events.onDropped?.(error, context.getArgByIndex(0), context.getArgByIndex(1));
    } catch (failure) {
      engine.warnOnce('onDropped', `events.onDropped threw: ${messageOf(failure)}`);
    }
  }

  noteFailedChoice(failure: unknown): void {
    const message = `The function that takes over the events of ${quote(this.route.name)} threw: ${messageOf(failure)}`;
    this.requests.engine.warnOnce(message, message);
  }

  /** Handles the events that would be lost with the process, whatever the rules say. */
  async flush(): Promise<void> {
    const pending = [...this.waiting].values();
    const work = async (): Promise<void> => {
      for (const event of pending) await event.handleNow();
    };
    let timer: NodeJS.Timeout | undefined;
    const outOfTime = new Promise((resolve) => (timer = setTimeout(resolve, SHUTDOWN.longestMs)));
    await Promise.race([Promise.all(Array.from({ length: SHUTDOWN.concurrency }, work)), outOfTime]);
    clearTimeout(timer);
    const left = [...pending].length;
    if (left > 0)
      this.requests.engine.logger.error(`${left} events of ${quote(this.route.name)} are lost in the shutdown.`);
  }

  /** Undefined for a rule on all calls. */
  private nameOf(kinded: KindedRule): string | undefined {
    const { ruleNames } = this;
    if (!ruleNames.has(kinded.rule)) {
      ruleNames.set(kinded.rule, needsOf(kinded).callerWaitMs === undefined ? undefined : String(++this.rulesNamed));
    }
    return ruleNames.get(kinded.rule);
  }
}
