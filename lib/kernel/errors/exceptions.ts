import { STATUS_CODES } from 'node:http';
import { quote } from '../util/text.js';

/** The kinds of rule that can refuse a call. */
export type BlockKind = 'flow' | 'paramFlow' | 'degrade' | 'bulkhead' | 'system' | 'authority';

/** What a remote client may be told. */
export interface PublicErrorBody {
  /** The HTTP status. */
  statusCode: number;
  /** The status's standard text. */
  message: string;
  /** How long to wait before trying again, in ms, where that is known. */
  retryAfterMs?: number;
}

/** What a `BlockException` is made from. */
export interface Refusal {
  /** The resource's name. */
  resource: string;
  /** The rule that refused. */
  rule: Readonly<Record<string, unknown>>;
  /** The reading that the rule held against its limit. */
  observed: number | undefined;
  /** How long until the call would pass, in ms. */
  retryAfterMs: number | undefined;
  /** The HTTP status. */
  status: number;
}

const BRANDS = Symbol.for('nestjs-sentinel.error-brands');

// An Error by its prototype only: the native constructor would cost more than the rest of a refusal.
function Stackless(): void {}
Stackless.prototype = Error.prototype;

abstract class SentinelError extends (Stackless as unknown as new () => Error) {
  /** The HTTP status: 403, 429, 503 or 504. */
  declare readonly status: number;
  /** How long until the call would pass, in ms. Undefined if that is unknown. */
  declare readonly retryAfterMs: number | undefined;

  // By brand, because under Nest the prototype is HttpException's, and the ESM and CommonJS builds share errors.
  /** @internal */
  static [Symbol.hasInstance](value: unknown): boolean {
    // A subclass of the user's has no brand of its own.
    if (!Object.hasOwn(this.prototype, BRANDS)) return Function.prototype[Symbol.hasInstance].call(this, value);
    return (value as { [BRANDS]?: string[] } | null | undefined)?.[BRANDS]?.includes(this.prototype.name) === true;
  }

  /** All that a remote client may be told. */
  get response(): PublicErrorBody {
    const body: PublicErrorBody = { statusCode: this.status, message: STATUS_CODES[this.status]! };
    if (this.retryAfterMs !== undefined) body.retryAfterMs = this.retryAfterMs;
    return body;
  }

  /** `response`, as an `HttpException` gives it. */
  getResponse(): PublicErrorBody {
    return this.response;
  }

  /** `status`, as an `HttpException` gives it. */
  getStatus(): number {
    return this.status;
  }

  /** Errors get serialised into replies, so only the public part is. */
  toJSON(): PublicErrorBody {
    return this.response;
  }

  /** Names the resource and the rule. For logs: `message` is safe to send to a client, and this is not. */
  abstract get detail(): string;
}

/** A rule refused the call, and the body never started. */
export abstract class BlockException extends SentinelError {
  /** The kind of the rule that refused. */
  declare readonly kind: BlockKind;
  /** The resource's name. Empty for a request that was shed before it had a route. */
  declare readonly resource: string;
  /** The rule as it was loaded. */
  declare readonly rule: Readonly<Record<string, unknown>>;
  /** The reading that the rule held against its limit, where it has one. */
  declare readonly observed: number | undefined;

  constructor(refusal: Refusal) {
    super();
    Object.assign(this, refusal);
  }

  get detail(): string {
    const observed = this.observed === undefined ? '' : ` at ${this.observed}`;
    return `${quote(this.resource)} was refused${observed} by the ${this.kind} rule ${quote(this.rule)}`;
  }
}

/** Over a `flow` limit. */
export class FlowException extends BlockException {}
/** Over a `paramFlow` limit, or locked out. */
export class ParamFlowException extends BlockException {}
/** A circuit breaker is open. */
export class DegradeException extends BlockException {}
/** A bulkhead is full, or the call waited too long for it. */
export class BulkheadException extends BlockException {}
/** The process is over a `system` limit. */
export class SystemBlockException extends BlockException {}
/** The caller is not allowed. */
export class AuthorityException extends BlockException {}

/** An attempt ran past its `timeout` rule. A failure, not a refusal. */
export class TimeoutException extends SentinelError {
  /** The resource's name. */
  declare readonly resource: string;
  /** The limit that the attempt ran past, in ms. */
  declare readonly timeoutMs: number;

  constructor(timeout: { resource: string; timeoutMs: number }) {
    super();
    Object.assign(this, timeout, { status: 504 });
  }

  get detail(): string {
    return `${quote(this.resource)} ran for more than ${this.timeoutMs} ms`;
  }
}

/** What a fallback receives when `isFailedResult` has judged the body's result a failure. */
export class FailedResultException extends Error {
  override readonly name = 'FailedResultException';

  constructor(
    /** What the body returned. */
    readonly result: unknown,
  ) {
    super('The result counts as a failure.');
  }
}

export const BLOCK_CLASSES = {
  flow: FlowException,
  paramFlow: ParamFlowException,
  degrade: DegradeException,
  bulkhead: BulkheadException,
  system: SystemBlockException,
  authority: AuthorityException,
};

function describe(prototype: object, name: string, message: string, fields: object = {}): void {
  const brands = [...((prototype as { [BRANDS]?: string[] })[BRANDS] ?? []), name];
  Object.assign(prototype, { name, message, [BRANDS]: brands }, fields);
}

function describeBlock(kind: BlockKind, name: string, message: string): void {
  describe(BLOCK_CLASSES[kind].prototype, name, message, { kind });
}

// Names are spelled out because minifiers rename classes.
describe(BlockException.prototype, 'BlockException', 'The call was refused.');
describe(TimeoutException.prototype, 'TimeoutException', 'The call timed out.');
describeBlock('flow', 'FlowException', 'Too many calls.');
describeBlock('paramFlow', 'ParamFlowException', 'Too many calls.');
describeBlock('degrade', 'DegradeException', 'The service is unavailable for now.');
describeBlock('bulkhead', 'BulkheadException', 'The service is busy.');
describeBlock('system', 'SystemBlockException', 'The service is overloaded.');
describeBlock('authority', 'AuthorityException', 'The caller is not allowed.');

Object.defineProperty(SentinelError.prototype, 'stack', {
  configurable: true,
  get(this: SentinelError): string {
    return `${this.name}: ${this.detail}`;
  },
  set(this: SentinelError, value: string): void {
    Object.defineProperty(this, 'stack', { value, writable: true, configurable: true });
  },
});
