import { type ExecutionContext, HttpException } from '@nestjs/common';
import type { Engine } from '../../core/engine.js';
import type { RequestView } from '../../kernel/context.js';
import { andThen, isThenable } from '../../kernel/util/promises.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import { clientKey } from '../../policies/keys/address.js';
import { keyOf, valueAt } from '../../policies/keys/key-reader.js';
import type { ValidHttpOptions } from './http-options.js';

interface Request {
  ip?: unknown;
  headers?: Record<string, unknown>;
  /** On Fastify, only if a proxy is trusted. */
  ips?: unknown;
  /** On Express. */
  app?: { get?(setting: string): unknown };
}

/** What a function of the user's gave. Its error fails only those who read it. */
type Result = { key: string | undefined; error?: never } | { key?: never; error: unknown };

/** Stands for the origin among the names of keys. */
export const ORIGIN = '';

function failed(option: string, cause: unknown): Result {
  if (cause instanceof HttpException) return { error: cause };
  return { error: new Error(`${option} threw, so the request cannot be judged: ${messageOf(cause)}`, { cause }) };
}

function resultOf(option: string, value: unknown): Result {
  const key = keyOf(value);
  if (key !== undefined || value === undefined || value === null) return { key };
  const wanted = 'text, a number or undefined';
  return {
    error: new TypeError(`${option} returned a value of type ${quote(typeof value)}, but must return ${wanted}.`),
  };
}

/** A request as rules see it. */
export class RequestReader implements RequestView {
  isRejected = false;
  private address: string | undefined = undefined;
  private results: Map<string, Result> | undefined = undefined;

  constructor(
    readonly request: Request,
    private readonly context: ExecutionContext,
    private readonly options: ValidHttpOptions,
    private readonly engine: Engine,
  ) {}

  /** Empty until it has been loaded. */
  get origin(): string {
    return this.results?.has(ORIGIN) ? (this.key(ORIGIN) ?? '') : '';
  }

  read(path: readonly string[]): unknown {
    if (path[0] === 'ip') return (this.address ??= this.readAddress());
    return path[0] === 'keys' ? this.key(path[1]) : valueAt(this.request, path);
  }

  /** Calls each of these functions that has not been called yet. A promise only if one of them is async. */
  load(names: readonly string[]): Promise<unknown> | undefined {
    let pending: Promise<unknown>[] | undefined;
    for (const name of names) {
      const results = (this.results ??= new Map());
      const kept = results.has(name) ? undefined : andThen(this.call(name), (result) => results.set(name, result));
      if (kept instanceof Promise) (pending ??= []).push(kept);
    }
    return pending && Promise.all(pending);
  }

  private key(name: string): string | undefined {
    // A service that a guard calls asks too early for the answer to be kept, and cannot wait for it.
    const result = this.results?.get(name) ?? this.call(name);
    if (result instanceof Promise) return undefined;
    if ('error' in result && !this.isRejected) throw result.error;
    return result.key;
  }

  private call(name: string): Result | Promise<Result> {
    const { origin, keys } = this.options;
    const [option, read] = name === ORIGIN ? ['http.origin', origin!] : [`http.keys.${name}`, keys[name].read];
    try {
      const value = read(this.request, this.context);
      if (!isThenable(value)) return resultOf(option, value);
      return Promise.resolve(value).then(
        (awaited) => resultOf(option, awaited),
        (error) => failed(option, error),
      );
    } catch (error) {
      return failed(option, error);
    }
  }

  private readAddress(): string | undefined {
    const { request } = this;
    if (request.headers?.['x-forwarded-for'] !== undefined && !(request.app?.get?.('trust proxy') ?? request.ips)) {
      this.engine.warnOnce(
        'untrusted proxy',
        "A request has X-Forwarded-For, but no proxy is trusted, so a proxy's clients all share its 'ip'. If the app " +
          "runs behind one, name it in Express's 'trust proxy' setting or Fastify's trustProxy option.",
      );
    }
    const { ip } = request;
    return typeof ip === 'string' ? clientKey(ip) : undefined;
  }
}
