import { HttpException } from '@nestjs/common';
import type { Engine } from '../../core/engine.js';
import type { RequestView } from '../../kernel/context.js';
import { isThenable } from '../../kernel/util/promises.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import { clientKey } from '../../policies/keys/address.js';
import { keyOf, valueAt } from '../../policies/keys/key-reader.js';
import type { HttpOptions } from './http-options.js';

const KEYS = Symbol.for('nestjs-sentinel.keys');

interface Request {
  ip?: unknown;
  headers?: Record<string, unknown>;
  /** On Fastify, only if a proxy is trusted. */
  ips?: unknown;
  /** On Express. */
  app?: { get?(setting: string): unknown };
  /** The answers that no guard can change, for all the handlers that serve the request. */
  [KEYS]?: Map<string, Answer>;
}

type Answer = { key: string | undefined; error?: never } | { key?: never; error: unknown };

function ask(option: string, read: (request: object) => unknown, request: object): Answer {
  let value: unknown;
  try {
    value = read(request);
  } catch (cause) {
    if (cause instanceof HttpException) return { error: cause };
    return { error: new Error(`${option} threw, so the request cannot be judged: ${messageOf(cause)}`, { cause }) };
  }
  const key = keyOf(value);
  if (key !== undefined || value === undefined || value === null) return { key };
  // Nobody else will hear of its failure, which would end the process.
  if (isThenable(value)) value.then(undefined, () => {});
  const got = isThenable(value) ? 'a promise' : `a value of type ${quote(typeof value)}`;
  return { error: new TypeError(`${option} returned ${got}, but must return text, a number or undefined at once.`) };
}

function unwrap(answer: Answer): string | undefined {
  if ('error' in answer) throw answer.error;
  return answer.key;
}

/** What came from the client. A guard may leave its findings in any other object, such as `raw` or `session`. */
const CLIENT_FIELDS = new Set(['headers', 'body', 'query', 'params', 'cookies', 'signedCookies', 'ips', 'socket']);

/** Tells `onDoubt` of each look at a field that a guard may yet set, as it does `user`, or add to. */
function watched(request: object, onDoubt: () => void): object {
  const look = (field: string | symbol): unknown => {
    const value: unknown = Reflect.get(request, field);
    if (typeof field !== 'string') return value;
    if (value === undefined || value === null || (typeof value === 'object' && !CLIENT_FIELDS.has(field))) onDoubt();
    return value;
  };
  return new Proxy(request, {
    get: (_request, field) => look(field),
    has: (_request, field) => look(field) !== undefined || field in request,
  });
}

/** A request as rules see it. */
export class RequestReader implements RequestView {
  private address: string | undefined = undefined;
  /** The answers that depend on this handler's guards. */
  private answers: Map<string, Answer> | undefined = undefined;
  private areGuardsDone = false;

  constructor(
    readonly request: Request,
    private readonly options: HttpOptions,
    private readonly engine: Engine,
  ) {}

  read(path: readonly string[]): unknown {
    if (path[0] === 'ip') return (this.address ??= this.readAddress());
    return path[0] === 'keys' ? unwrap(this.answerOf(path[1])) : valueAt(this.request, path);
  }

  origin(): string {
    const { origin } = this.options;
    return origin === undefined ? '' : (unwrap(ask('http.origin', origin, this.request)) ?? '');
  }

  hasKey(name: string): boolean {
    return this.answerOf(name).key !== undefined;
  }

  /** Whether a guard may yet change the key. */
  awaitsGuards(name: string): boolean {
    return !this.areGuardsDone && this.answerOf(name) === this.answers?.get(name);
  }

  guardsAreDone(): void {
    if (!this.areGuardsDone) this.answers = undefined;
    this.areGuardsDone = true;
  }

  private answerOf(name: string): Answer {
    const { request } = this;
    const known = this.answers?.get(name) ?? request[KEYS]?.get(name);
    if (known !== undefined) return known;
    let dependsOnGuards = this.areGuardsDone;
    const seen = dependsOnGuards ? request : watched(request, () => (dependsOnGuards = true));
    const answer = ask(`http.keys.${name}`, this.options.keys![name], seen);
    dependsOnGuards ||= answer.key === undefined && !('error' in answer);
    (dependsOnGuards ? (this.answers ??= new Map()) : (request[KEYS] ??= new Map())).set(name, answer);
    return answer;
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
