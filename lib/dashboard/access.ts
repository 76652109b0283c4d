import type { IncomingHttpHeaders } from 'node:http';
import { KeyTable, shortKey } from '../algorithms/key-table.js';
import type { Engine } from '../core/engine.js';
import { clientKey } from '../kernel/util/address.js';
import { quote } from '../kernel/util/text.js';
import { ApiError } from './api-error.js';

const MAX_GUESSES = 10;
const GUESS_PERIOD_MS = 60_000;
const MAX_ADDRESSES = 10_000;
const CHALLENGE = { headers: { 'www-authenticate': 'Bearer' } };

/** Compares in constant time. */
export type HoldsToken = (authorization: string) => boolean;

interface Guesses {
  count: number;
  until: number;
}

/** Checks the token. Wrong ones are counted by address, so that nobody can lock out an operator who is elsewhere. */
export class TokenCheck {
  private readonly guesses = new KeyTable<Guesses>(MAX_ADDRESSES, {
    isIdle: ({ until }, now) => until <= now,
    weightOf: ({ count, until }, now) => (until > now ? count : 0),
  });
  private quietUntil = -Infinity;

  constructor(
    private readonly holdsToken: HoldsToken,
    private readonly engine: Engine,
  ) {}

  check(ip: string, authorization = ''): void {
    // A browser may send a proxy's Basic password by itself, which is no guess.
    if (!/^Bearer /i.test(authorization)) throw new ApiError(401, 'Send "Authorization: Bearer <token>".', CHALLENGE);
    const now = this.engine.clock.now();
    const address = shortKey(clientKey(ip));
    const guesses = this.guesses.get(address);
    // Before the comparison, or the right guess would still give itself away.
    if (guesses !== undefined && guesses.until > now && guesses.count >= MAX_GUESSES) {
      const seconds = Math.ceil((guesses.until - now) / 1000);
      const headers = { 'retry-after': String(seconds) };
      throw new ApiError(429, `Too many wrong tokens came from this address. Try again in ${seconds} s.`, { headers });
    }
    if (this.holdsToken(authorization)) return;
    this.countWrong(address, guesses ?? this.guesses.add(address, { count: 0, until: now }, now), now);
    throw new ApiError(401, 'The token is wrong.', CHALLENGE);
  }

  private countWrong(address: string, guesses: Guesses, now: number): void {
    if (guesses.until <= now) Object.assign(guesses, { count: 0, until: now + GUESS_PERIOD_MS });
    if (++guesses.count < MAX_GUESSES || now < this.quietUntil) return;
    this.quietUntil = now + GUESS_PERIOD_MS;
    this.engine.logger.warn(`Dashboard: ${MAX_GUESSES} wrong tokens came from ${quote(address)}, which must now wait.`);
  }
}

/** A browser sends cookies along with another site's requests, and the app's CORS may even let that site read. */
export function checkSameOrigin(headers: IncomingHttpHeaders): void {
  const { 'sec-fetch-site': site, origin, host } = headers;
  // Browsers send Sec-Fetch-Site over HTTPS and to localhost only, and Origin with all that changes or crosses.
  const isOwnOrigin = origin === undefined || origin.split('://')[1] === host;
  if (site === undefined ? isOwnOrigin : site === 'same-origin' || site === 'none') return;
  throw new ApiError(403, 'The API answers only its own page, and not one from another origin.');
}
