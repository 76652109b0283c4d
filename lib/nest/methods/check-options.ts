import { FAILURE_POLICY_OPTIONS } from '../../kernel/errors/outcome.js';
import {
  ANYTHING,
  checkOptions,
  type Expectation,
  FUNCTION,
  oneOf,
  type OptionSpec,
  TEXT,
} from '../../kernel/util/options.js';
import type { ResourceClassOptions, ResourceOptions } from './resource-options.js';

export const HANDLER: Expectation = [(value) => TEXT[0](value) || FUNCTION[0](value), "a method's name or a function"];
const HANDLER_CLASS: Expectation = [(value) => FUNCTION[0]([value].flat()[0]), 'a class'];

const CLASS_OPTIONS: OptionSpec<ResourceClassOptions> = { defaultFallback: HANDLER, fallbackClass: HANDLER_CLASS };

const METHOD_OPTIONS: OptionSpec<ResourceOptions> = {
  ...CLASS_OPTIONS,
  ...FAILURE_POLICY_OPTIONS,
  value: TEXT,
  blockHandler: HANDLER,
  blockHandlerClass: HANDLER_CLASS,
  fallback: HANDLER,
  entryType: oneOf('IN', 'OUT'),
  resourceType: [Number.isInteger, 'a whole number'],
  cost: [FUNCTION[0], "a function of the call's arguments"],
  returns: oneOf('promise', 'observable', 'sync'),
  rules: ANYTHING,
};

/** The one form of error for a decorator that cannot work. */
export function decoratorError(label: string, problem: string): TypeError {
  return new TypeError(`@SentinelResource on ${label}: ${problem}`);
}

export function checkMethodOptions(options: ResourceOptions, label: string): void {
  checkOptions(`@SentinelResource on ${label}`, options, METHOD_OPTIONS);
}

export function checkClassOptions(options: ResourceClassOptions, label: string): void {
  const misplaced = Object.keys(options).find((name) => name in METHOD_OPTIONS && !(name in CLASS_OPTIONS));
  if (misplaced) throw decoratorError(label, `${misplaced} has no effect on a class. Put it on a method.`);
  checkOptions(`@SentinelResource on ${label}`, options, CLASS_OPTIONS);
  if (options.defaultFallback !== undefined) return;
  throw decoratorError(label, 'On a class it only gives the decorated methods a defaultFallback, and none is set.');
}
