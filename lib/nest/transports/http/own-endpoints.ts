import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { checkOption } from '../../../kernel/util/options.js';
import { quote } from '../../../kernel/util/text.js';
import { type Hook, JSON_TYPE, type Platform } from './platform.js';
import type { AdapterResponse } from './response.js';

const MAX_BODY_BYTES = 64 * 1024;

/** A request to an add-on, the same on both adapters. */
export interface OwnRequest {
  method: string;
  /** What follows the endpoint's own path: '' or '/...', with any query. */
  rest: string;
  headers: IncomingMessage['headers'];
  /** The adapter's own, so it follows `trust proxy`. */
  ip: string;
  body: string;
  /** The adapter's request and response, for a guard. */
  native: [request: object, response: object];
}

export interface OwnReply {
  status: number;
  /** Names in lower case. They replace the app's. */
  headers: OutgoingHttpHeaders;
  body: string;
}

/** Must not reject. */
export type OwnHandler = (request: OwnRequest) => Promise<OwnReply>;

type AdapterRequest = Pick<OwnRequest, 'method' | 'headers' | 'ip'> & { url: string; raw?: IncomingMessage };

const TOO_LARGE: OwnReply = {
  status: 413,
  headers: { 'content-type': JSON_TYPE, connection: 'close' },
  body: JSON.stringify({ statusCode: 413, message: `A body may have at most ${MAX_BODY_BYTES} bytes.` }),
};

/**
 * The add-ons' own endpoints. They follow `app.use` middleware, and are no Nest routes: no prefix, version, guard,
 * pipe, interceptor, filter or body parser of the app's applies to them, and no rule does.
 */
export class OwnEndpoints {
  private readonly paths: string[] = [];
  private readonly bodies = new WeakMap<object, string>();

  /** Answers `path` and all below it. To be called from a module's `configure`, which runs ahead of the routes. */
  add(platform: Platform | undefined, path: string, handler: OwnHandler): void {
    if (platform === undefined) throw new Error(`${quote(path)} can be served on Express and Fastify only.`);
    this.paths.push(path);
    platform.install((adapterRequest, response, next) => {
      const request = adapterRequest as AdapterRequest;
      if (!isWithin(request.url, path)) return next();
      this.readBody(request, response, async () => {
        const { method, url, headers, ip = '' } = request;
        const [rest, body] = [url.slice(path.length), this.bodies.get(request)!];
        send(response, await handler({ method, rest, headers, ip, body, native: [request, response] }));
      });
    });
  }

  claim(request: object): boolean {
    for (const path of this.paths) if (isWithin((request as AdapterRequest).url, path)) return true;
    return false;
  }

  /** Once a request. Express's body parsers pass over a request that has been read. */
  readonly readBody: Hook = (request, response, next) => {
    if (this.bodies.has(request)) return next();
    const stream = (request as AdapterRequest).raw ?? (request as IncomingMessage);
    const chunks: Buffer[] = [];
    let size = 0;
    const onEnd = (): void => {
      this.bodies.set(request, Buffer.concat(chunks).toString());
      next();
    };
    const onData = (chunk: Buffer): void => {
      if ((size += chunk.length) <= MAX_BODY_BYTES) return void chunks.push(chunk);
      stream.off('data', onData).off('end', onEnd);
      send(response, TOO_LARGE);
    };
    if (stream.readableEnded) onEnd();
    else stream.on('data', onData).on('end', onEnd);
  };
}

/** An option's path as `add` takes it: with a slash at its start, and none at its end. */
export function checkPath(path: unknown, where: string): string {
  const steps = typeof path === 'string' ? /^\/?([\w.~-]+(?:\/[\w.~-]+)*)\/?$/.exec(path)?.[1] : undefined;
  checkOption(where, 'path', path ?? null, [() => steps !== undefined, "like '/admin/tools'"]);
  return `/${steps}`;
}

function isWithin(url: string, path: string): boolean {
  return url.startsWith(path) && (url.length === path.length || url[path.length] === '/' || url[path.length] === '?');
}

function send(response: AdapterResponse & { hijack?(): void }, { status, headers, body }: OwnReply): void {
  const raw = response.raw ?? response;
  // A guard may have answered by itself.
  if (raw.headersSent) return;
  response.hijack?.();
  raw.writeHead(status, { ...response.getHeaders(), ...headers, 'content-length': Buffer.byteLength(body) }).end(body);
}
