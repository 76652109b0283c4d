import type { Translation } from '../../core/plain/translation.js';
import type { FailurePolicy } from '../../kernel/errors/outcome.js';
import { type Duration, DURATION, durationMs, TIME_SPAN } from '../../kernel/util/duration.js';
import {
  BOOLEAN,
  checkOption,
  checkOptions,
  checkTogether,
  FUNCTION,
  numberFrom,
  type OptionSpec,
  wholeFrom,
} from '../../kernel/util/options.js';
import { HANDLER } from '../methods/check-options.js';
import type { ResourceHandler } from '../methods/resource-options.js';
import type { ResourceDecorator } from './handler-types.js';
import { plainDecorator } from './plain-decorator.js';

/** What `@CircuitBreaker` takes. */
export interface CircuitBreakerOptions extends Pick<FailurePolicy, 'isFailure'> {
  /** It opens when more than this share of the calls fail, from 0 to 1. Default 0.5. */
  failureRate?: number;
  /** How many of the latest calls it judges by. Default 20. */
  lastCalls?: number;
  /** Judges by the calls of this much time, in the place of `lastCalls`. */
  window?: Duration;
  /** Fewer calls than this never open it. Default 5. */
  minimumCalls?: number;
  /** How long it stays open before it lets one call try. Default `'30s'`. */
  openFor?: Duration;
  /** It also opens when more than `failureRate` of the calls take longer than this. */
  slowAfter?: Duration;
  /** Whether it opens and closes on all instances together. Default false. */
  shared?: boolean;
}

/** What `@Retry` takes. */
export interface RetryOptions extends Pick<FailurePolicy, 'retryIf'> {
  /** The most attempts, the first included. Default 3. */
  attempts?: number;
  /** The longest first pause, which doubles with each attempt. Or a function that gives each pause. Default 100 ms. */
  backoff?: Duration | ((attempt: number, error: unknown) => Duration);
  /** The longest pause. Default `'30s'`. */
  maxBackoff?: Duration;
  /** Whether an attempt that timed out, and may still be running, is repeated. Default false. */
  idempotent?: boolean;
  /** The retries allowed for each call, beyond a floor of 10, or false for no limit. Default 0.2. */
  budget?: number | false;
}

const BREAKER_OPTIONS: OptionSpec<CircuitBreakerOptions> = {
  failureRate: numberFrom(0, 1),
  lastCalls: wholeFrom(1, 10_000),
  window: TIME_SPAN,
  minimumCalls: wholeFrom(1),
  openFor: TIME_SPAN,
  slowAfter: TIME_SPAN,
  isFailure: FUNCTION,
  shared: BOOLEAN,
};

const RETRY_OPTIONS: OptionSpec<RetryOptions> = {
  attempts: wholeFrom(1, 100),
  backoff: [(value) => DURATION[0](value) || FUNCTION[0](value), `${DURATION[1]}, or a function`],
  maxBackoff: DURATION,
  retryIf: FUNCTION,
  idempotent: BOOLEAN,
  budget: [(value) => value === false || numberFrom(0)[0](value), 'a share of the calls, such as 0.2, or false'],
};

/** Refuses calls for a while once too many have failed, so that what they call can recover. */
export function CircuitBreaker(options: CircuitBreakerOptions = {}): ResourceDecorator {
  return plainDecorator('CircuitBreaker', (where) => {
    checkOptions(where, options, BREAKER_OPTIONS);
    const { failureRate = 0.5, window, openFor = '30s', slowAfter, isFailure } = options;
    const { lastCalls = window === undefined ? 20 : undefined, minimumCalls = Math.min(5, lastCalls ?? 5) } = options;
    checkTogether(where, [
      window !== undefined && lastCalls !== undefined && 'give either lastCalls or window.',
      minimumCalls > (lastCalls ?? Infinity) && `minimumCalls is above the ${lastCalls} last calls that it judges by.`,
    ]);
    const common = {
      timeWindow: durationMs(openFor) / 1000,
      lastCalls,
      statIntervalMs: Math.ceil(durationMs(window)) || undefined,
      minRequestAmount: minimumCalls,
      clusterMode: options.shared,
    };
    const translate = (into: Translation): void => {
      into.add('degrade', { grade: 'error-ratio', count: failureRate, ...common });
      const slow = { grade: 'slow-ratio', count: durationMs(slowAfter), slowRatioThreshold: failureRate };
      if (slowAfter !== undefined) into.add('degrade', { ...slow, ...common });
    };
    return { decorator: 'CircuitBreaker', options: { isFailure }, translate };
  });
}

/** Fails an attempt that runs longer than this, and aborts its signal. */
export function Timeout(duration: Duration): ResourceDecorator {
  return plainDecorator('Timeout', (where) => {
    checkOption(where, 'the duration', duration ?? null, TIME_SPAN);
    return { decorator: 'Timeout', translate: (into) => into.add('timeout', { timeoutMs: durationMs(duration) }) };
  });
}

/** Repeats a call that has failed. */
export function Retry(options: RetryOptions = {}): ResourceDecorator {
  return plainDecorator('Retry', (where) => {
    checkOptions(where, options, RETRY_OPTIONS);
    const { attempts, backoff, maxBackoff, retryIf, idempotent, budget } = options;
    const ms = (value: unknown): number | undefined => (DURATION[0](value) ? durationMs(value) : undefined);
    const rule = { maxAttempts: attempts, backoffMs: ms(backoff), maxBackoffMs: ms(maxBackoff), idempotent, budget };
    return {
      decorator: 'Retry',
      isAroundMethod: true,
      options: { retryIf, backoff: typeof backoff === 'function' ? backoff : undefined },
      translate: (into) => into.add('retry', rule),
    };
  });
}

/** Answers a call that fails or is refused. It gets the call's arguments, and then the error. */
export function Fallback<const Handler extends ResourceHandler>(
  handler: Handler,
): ResourceDecorator<Handler, never, Handler>;
export function Fallback(handler: ResourceHandler): ResourceDecorator {
  return plainDecorator('Fallback', (where) => {
    checkOption(where, 'the handler', handler ?? null, HANDLER);
    return { decorator: 'Fallback', isAroundMethod: true, options: { fallback: handler } };
  });
}
