import type { BlockException, TimeoutException } from '../../kernel/errors/exceptions.js';
import { checkOptions, type Expectation, FUNCTION, numberFrom, type OptionSpec } from '../../kernel/util/options.js';

/* eslint-disable @typescript-eslint/no-explicit-any -- so that a function can declare its payload and its context */
/**
 * What to do with an event that a rule will not admit now. A function takes the event over, say to send it to a delay
 * topic. Its `this` is the controller.
 */
export type LimitChoice =
  'wait' | 'drop' | ((this: any, error: BlockException | TimeoutException, data: any, context: any) => unknown);

/** What an event does at a limit. */
export interface EventChoices {
  /** For any rule. Default `'wait'`. */
  whenLimited?: LimitChoice;
  /** For a per-key limit, in the place of `whenLimited`. One that may keep a key out for over 5 s needs a choice. */
  whenKeyLimited?: LimitChoice;
}

/** The module's option `events`. A handler's `@SentinelRoute` may choose otherwise. */
export interface EventOptions extends EventChoices {
  /** The most events of one handler that wait in memory, where the broker cannot keep them. Default 10,000. */
  maxWaiting?: number;
  /** Hears of each event that is given up without being handled. */
  onDropped?(error: BlockException | TimeoutException, data: any, context: any): unknown;
}
/* eslint-enable @typescript-eslint/no-explicit-any */

/** A wait for one key that is longer than this would hold the other keys up unreasonably. */
export const LONGEST_UNCHOSEN_WAIT_MS = 5000;

const CHOICE: Expectation = [
  (value) => value === 'wait' || value === 'drop' || typeof value === 'function',
  "'wait', 'drop' or a function",
];

export const EVENT_CHOICES: OptionSpec<EventChoices> = { whenLimited: CHOICE, whenKeyLimited: CHOICE };

export function checkEventOptions(options: EventOptions = {}): EventOptions {
  checkOptions("SentinelModule's events", options, {
    ...EVENT_CHOICES,
    maxWaiting: numberFrom(0),
    onDropped: FUNCTION,
  });
  return options;
}

/** The nearest choice wins, and for a key `whenLimited` stands in. */
export function mergeChoices(...nearestFirst: (EventChoices | undefined)[]): EventChoices {
  return {
    whenLimited: nearestFirst.map((choices) => choices?.whenLimited).find(Boolean),
    whenKeyLimited: nearestFirst.map((choices) => choices?.whenKeyLimited ?? choices?.whenLimited).find(Boolean),
  };
}
