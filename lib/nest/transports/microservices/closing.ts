/** Process-wide, since the first build of this package to load is the one that hears of a server. */
const state = ((globalThis as Record<symbol, unknown>)[Symbol.for('nestjs-sentinel.closing')] ??= {
  closed: new WeakSet(),
  listeners: new WeakMap(),
}) as { closed: WeakSet<object>; listeners: WeakMap<object, Set<() => void>> };

export function noteClosing(connection: object): void {
  state.closed.add(connection);
  for (const listener of state.listeners.get(connection) ?? []) listener();
}

export function noteOpen(connection: object): void {
  state.closed.delete(connection);
}

export function isClosing(connection: object): boolean {
  return state.closed.has(connection);
}

/** Also if it is closing already. Returns what stops the listening. */
export function onClosing(connection: object, listener: () => void): () => void {
  const listeners = state.listeners.get(connection) ?? new Set();
  state.listeners.set(connection, listeners.add(listener));
  if (isClosing(connection)) listener();
  return () => void listeners.delete(listener);
}
