import { unescape } from 'node:querystring';
import { ANYTHING, checkOptions } from '../../kernel/util/options.js';
import { messageOf, quote } from '../../kernel/util/text.js';
import { checkSize } from './limits.js';
import { formatOf, type RuleSource, SOURCE_OPTIONS, type SourceOptions } from './source.js';

type HeaderValues = Record<string, string>;

/** What `httpSource` takes. */
export interface HttpSourceOptions extends SourceOptions {
  /** Sent with each request. A function is called each time, for tokens and signatures that expire. */
  headers?: HeaderValues | (() => HeaderValues | Promise<HeaderValues>);
}

/** Rules at a URL that answers a GET with the document itself. Its credentials and query are never shown. */
export function httpSource(url: string | URL, options: HttpSourceOptions = {}): RuleSource {
  checkOptions('httpSource', options, { ...SOURCE_OPTIONS, headers: ANYTHING });
  const target = URL.canParse(String(url)) ? new URL(url) : undefined;
  if (target?.protocol !== 'http:' && target?.protocol !== 'https:') {
    throw new TypeError('httpSource needs a valid URL that starts with http:// or https://.');
  }
  const { headers = {}, ...shared } = options;
  const login = takeLogin(target);
  return {
    ...shared,
    name: options.name ?? target.origin + target.pathname,
    format: options.format ?? formatOf(target.pathname),
    async read(signal) {
      const values = typeof headers === 'function' ? await headers() : headers;
      return download(target, toHeaders({ ...login, ...values }), signal);
    },
  };
}

/** `fetch` refuses a URL with credentials, so they move to a header. */
function takeLogin(url: URL): HeaderValues {
  const { username, password } = url;
  if (username === '' && password === '') return {};
  url.username = url.password = '';
  return { authorization: `Basic ${Buffer.from(unescape(`${username}:${password}`)).toString('base64')}` };
}

function toHeaders(values: HeaderValues): Headers {
  const headers = new Headers();
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) throw new TypeError(`the header ${quote(name)} is undefined`);
    try {
      headers.set(name, value);
    } catch {
      // Node's own message shows the value.
      throw new TypeError(`the header ${quote(name)} has a character that HTTP does not allow`);
    }
  }
  return headers;
}

async function download(url: URL, headers: Headers, signal: AbortSignal): Promise<Uint8Array> {
  try {
    // A redirect could take a token in a header to another host.
    const { status, body } = await fetch(url, { headers, signal, redirect: 'manual' });
    if (status !== 200) {
      await body?.cancel();
      const hint = status >= 300 && status < 400 ? '. Redirects are not followed: give the final URL' : '';
      throw new Error(`the server answered ${status}${hint}`);
    }
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of body!) {
      checkSize((bytes += chunk.length));
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    // All that `fetch` itself says is "fetch failed".
    const { cause } = error as { cause?: { code?: string; message?: string } };
    if (cause === undefined) throw error;
    throw new Error(`the request failed (${cause.message || cause.code || messageOf(error)})`, { cause: error });
  }
}
