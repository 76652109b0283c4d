import type { IncomingMessage } from 'node:http';
import ipaddr from 'ipaddr.js';

const PROXY_HEADERS = ['forwarded', 'x-forwarded-for', 'x-forwarded-host', 'x-real-ip', 'via'];

/** Whether a request comes straight from this host. A private address is not enough: NAT gives one to any client. */
export function isLocalClient({ headers, httpVersion, socket: { remoteAddress } }: IncomingMessage): boolean {
  // A bare proxy_pass in nginx adds no header, but has long spoken HTTP/1.0.
  const isProxied = httpVersion === '1.0' || PROXY_HEADERS.some((name) => name in headers);
  return !isProxied && remoteAddress !== undefined && ipaddr.process(remoteAddress).range() === 'loopback';
}
