import type { ExecutionContext } from '@nestjs/common';
import type { Engine } from '../../core/engine.js';
import { type Lookup, lookUp } from '../../core/plain/lookups.js';
import { FailedLookup, NOT_APPLICABLE, type RequestView, valueAt } from '../../kernel/request-view.js';
import { clientKey } from '../../kernel/util/address.js';
import { andThen } from '../../kernel/util/promises.js';
import { keyOf } from '../../policies/keys/key-reader.js';
import type { ValidHttpOptions } from './http-options.js';

interface Request {
  ip?: unknown;
  headers?: Record<string, unknown>;
  /** On Fastify, only if a proxy is trusted. */
  ips?: unknown;
  /** On Express. */
  app?: { get?(setting: string): unknown };
}

/** Stands for the origin among the names of keys. */
export const ORIGIN = '';

/** Begins the name of a look-up of the route's own decorators, among the names of keys. */
export const OWN_VALUE = 'values.';

/** A request as rules see it. */
export class RequestReader implements RequestView {
  readonly isServed = true;
  isRejected = false;
  private address: string | undefined = undefined;
  private results: Map<string, unknown> | undefined = undefined;

  constructor(
    readonly request: Request,
    private readonly context: ExecutionContext,
    private readonly options: ValidHttpOptions,
    private readonly engine: Engine,
    private readonly lookups?: Readonly<Record<string, Lookup>>,
  ) {}

  /** Empty until it has been loaded. */
  get origin(): string {
    return this.results?.has(ORIGIN) ? (this.key(ORIGIN) ?? '') : '';
  }

  read(path: readonly string[]): unknown {
    if (path[0] === 'ip') return (this.address ??= this.readAddress());
    if (path[0] === 'values') return this.lookups?.[path[1]] ? this.key(OWN_VALUE + path[1]) : NOT_APPLICABLE;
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
    const result = this.results?.has(name) ? this.results.get(name) : this.call(name);
    if (result instanceof FailedLookup && !this.isRejected) throw result.error;
    return keyOf(result);
  }

  private call(name: string): unknown {
    const lookup = this.lookupOf(name);
    return lookup && lookUp(lookup, undefined, [this.request, this.context], this.engine.clock);
  }

  private lookupOf(name: string): Lookup | undefined {
    const { origin, keys } = this.options;
    if (name === ORIGIN) return { label: 'http.origin', read: origin! };
    if (name.startsWith(OWN_VALUE)) return this.lookups?.[name.slice(OWN_VALUE.length)];
    return { label: `http.keys.${name}`, read: keys[name].read };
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
