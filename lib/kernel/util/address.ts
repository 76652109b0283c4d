import ipaddr from 'ipaddr.js';

const MAPPED = '::ffff:';
const NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b::/96');
const LOCAL_NAT64 = ipaddr.IPv6.parseCIDR('64:ff9b:1::/48');
// Some proxies forward a port, which differs with each connection.
const DECORATED = /^\[(.+)\](?::\d+)?$|^([\d.]+):\d+$|^(.+:.*)\/64$/;

/** The key of a client's address: IPv4 itself, and for IPv6 its /64, all of which one client usually has. */
export function addressKey(text: string): string | undefined {
  const address = DECORATED.exec(text)?.slice(1).find(Boolean) ?? text;
  if (ipaddr.IPv4.isValidFourPartDecimal(address)) return address;
  if (!ipaddr.IPv6.isValid(address)) return undefined;
  const parsed = ipaddr.IPv6.parse(address);
  const range = parsed.range();
  if (range === 'ipv4Mapped' || parsed.match(NAT64))
    return ipaddr.fromByteArray(parsed.toByteArray().slice(12)).toString();
  // These prefixes belong to a translator or a relay, and only the rest tells its clients apart.
  if (range === 'teredo' || parsed.match(LOCAL_NAT64)) return parsed.toString();
  return `${new ipaddr.IPv6([...parsed.parts.slice(0, 4), 0, 0, 0, 0]).toString()}/64`;
}

/** The same for the address of a request, where IPv4 needs no parsing and what is no address stays as it is. */
export function clientKey(text: string): string {
  const plain = text.startsWith(MAPPED) && text.includes('.') ? text.slice(MAPPED.length) : text;
  return plain.includes(':') ? (addressKey(text) ?? text) : plain;
}
