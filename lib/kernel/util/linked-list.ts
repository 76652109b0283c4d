/** An item that carries its own links, so that it leaves its list in constant time and costs no node. */
export class Link {
  before: Link | undefined = undefined;
  after: Link | undefined = undefined;
  isLinked = false;
}

export class LinkedList<Item extends Link> {
  size = 0;
  first: Item | undefined = undefined;
  last: Item | undefined = undefined;

  push(item: Item): void {
    item.before = this.last;
    item.isLinked = true;
    if (this.last === undefined) this.first = item;
    else this.last.after = item;
    this.last = item;
    this.size++;
  }

  remove(item: Item): void {
    const { before, after } = item;
    if (before === undefined) this.first = after as Item | undefined;
    else before.after = after;
    if (after === undefined) this.last = before as Item | undefined;
    else after.before = before;
    item.before = item.after = undefined;
    item.isLinked = false;
    this.size--;
  }
}
