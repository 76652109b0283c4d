import { type Engine, engineOf } from '../core/engine.js';
import type { Sentinel } from '../core/sentinel.js';
import { clientKey } from '../kernel/util/address.js';
import { messageOf } from '../kernel/util/text.js';
import type { OwnReply, OwnRequest } from '../nest/transports/http/own-endpoints.js';
import { parse as parseJson } from '../rules/sources/json.js';
import { checkSameOrigin, type HoldsToken, TokenCheck } from './access.js';
import { ApiError } from './api-error.js';
import { type Api, createApi } from './api.js';
import type { Failure } from './contract.js';
import { PAGE } from './html.js';
import { Monitor } from './watch/monitor.js';

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
  'content-type': 'application/json; charset=utf-8',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

/** Answers the dashboard's requests: the page, which holds no data, and the API, which is for those who may. */
export class DashboardServer {
  readonly monitor: Monitor;
  private readonly engine: Engine;
  private readonly token: TokenCheck | undefined;
  private readonly api: Api;

  constructor(sentinel: Sentinel, holdsToken: HoldsToken | undefined, readOnly: boolean) {
    this.engine = engineOf(sentinel);
    this.monitor = new Monitor(this.engine);
    this.token = holdsToken && new TokenCheck(holdsToken, this.engine);
    this.api = createApi(sentinel, this.monitor, readOnly);
  }

  /** @param askGuard Throws an `ApiError` unless the app's guard, if there is one, lets the request in. */
  async answer(request: OwnRequest, askGuard: () => Promise<void>): Promise<OwnReply> {
    const [, path, query = ''] = /^([^?]*)(?:\?(.*))?$/s.exec(request.rest)!;
    const method = request.method === 'HEAD' ? 'GET' : request.method;
    try {
      if (method === 'GET' && (path === '' || path === '/')) {
        return { status: 200, headers: { ...HEADERS, ...PAGE.headers }, body: PAGE.html };
      }
      if (!path.startsWith('/api/')) throw new ApiError(404, 'There is no such page.');
      if (this.token === undefined) checkSameOrigin(request.headers);
      else this.token.check(request.ip, request.headers.authorization);
      await askGuard();
      const [, name, ref, action = ''] = /^\/api\/([^/]*)(?:\/([^/]*)(.*))?$/s.exec(path)!;
      const handler = this.api.get(`${method} ${name}${ref === undefined ? '' : '/:ref'}${action}`);
      if (handler === undefined) throw new ApiError(404, 'The API has no such method and path.');
      const input = method === 'GET' ? Object.fromEntries(new URLSearchParams(query)) : bodyOf(request);
      return json(200, await handler({ who: clientKey(request.ip), ref, input }));
    } catch (error) {
      return this.failure(error);
    }
  }

  private failure(error: unknown): OwnReply {
    if (!(error instanceof ApiError)) {
      this.engine.logger.error(`The dashboard failed to answer: ${messageOf(error)}`);
      return this.failure(new ApiError(500, "The dashboard failed. The app's log says why."));
    }
    const { statusCode, message, details } = error;
    return json(statusCode, { statusCode, message, problems: details.problems } satisfies Failure, details.headers);
  }
}

function json(status: number, value: object, headers?: Record<string, string>): OwnReply {
  return { status, headers: { ...HEADERS, ...headers }, body: JSON.stringify(value) };
}

function bodyOf({ body, headers }: OwnRequest): unknown {
  if (body === '') return undefined;
  if (!/^application\/json\b/i.test(headers['content-type'] ?? '')) {
    throw new ApiError(415, 'Send the body as application/json.');
  }
  try {
    // The parser of rule documents, which bounds their depth.
    return parseJson(body).value;
  } catch (error) {
    throw new ApiError(400, `The body is not valid JSON. ${messageOf(error)}`);
  }
}
