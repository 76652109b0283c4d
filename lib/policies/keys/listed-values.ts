import ipaddr from 'ipaddr.js';

type Address = ipaddr.IPv4 | ipaddr.IPv6;

export function isRange(text: string): boolean {
  return text.includes('/') && ipaddr.isValidCIDR(text);
}

/** What a rule lists, by value. A value in CIDR form stands for each address in it, and the narrowest one counts. */
export class ListedValues<Item> {
  private readonly exact: ReadonlyMap<string, Item>;
  private readonly ranges: { start: Address; bits: number; item: Item }[] = [];

  constructor(entries: Iterable<readonly [string, Item]>) {
    this.exact = new Map(entries);
    for (const [value, item] of this.exact) {
      if (!isRange(value)) continue;
      const [start, bits] = ipaddr.parseCIDR(value);
      this.ranges.push({ start, bits, item });
    }
    this.ranges.sort((a, b) => b.bits - a.bits);
  }

  get size(): number {
    return this.exact.size;
  }

  /** Whether the value itself is listed, and not only a range around it. */
  names(value: string): boolean {
    return this.exact.has(value);
  }

  get(value: string): Item | undefined {
    return this.exact.get(value) ?? (this.ranges.length === 0 ? undefined : this.inRange(value));
  }

  map<Other>(convert: (item: Item) => Other): ListedValues<Other> {
    return new ListedValues(Array.from(this.exact, ([value, item]) => [value, convert(item)] as const));
  }

  private inRange(value: string): Item | undefined {
    // The key of an IPv6 client is its /64.
    const text = value.replace(/\/64$/, '');
    const isAddress = text.includes(':') ? ipaddr.IPv6.isValid(text) : ipaddr.IPv4.isValidFourPartDecimal(text);
    if (!isAddress) return undefined;
    const address = ipaddr.process(text);
    return this.ranges.find(({ start, bits }) => start.kind() === address.kind() && address.match(start, bits))?.item;
  }
}

export function listOf(values: readonly string[]): ListedValues<true> {
  return new ListedValues(values.map((value) => [value, true] as const));
}
