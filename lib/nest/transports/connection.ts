import type { EventEmitter } from 'node:events';

const watchersOf = new WeakMap<EventEmitter, Set<() => void>>();

/** Calls `onClose` when a connection that many calls share closes. One listener serves all, as Node warns at eleven. */
export function watchConnection(connection: EventEmitter, event: string, onClose: () => void): () => void {
  const watchers = watchersOf.get(connection) ?? new Set();
  if (!watchersOf.has(connection)) connection.once(event, () => watchers.forEach((notify) => notify()));
  watchersOf.set(connection, watchers.add(onClose));
  return () => void watchers.delete(onClose);
}
