export interface Abortable {
  aborted(reason: unknown): void;
}

// One listener a signal: Node warns at eleven, and finds the one to remove by a scan.
const watchersOf = new WeakMap<AbortSignal, Set<Abortable>>();

function notify(this: AbortSignal): void {
  for (const watcher of [...watchersOf.get(this)!]) watcher.aborted(this.reason);
}

export function watchAbort(signal: AbortSignal, watcher: Abortable): void {
  let watchers = watchersOf.get(signal);
  if (watchers === undefined) watchersOf.set(signal, (watchers = new Set()));
  if (watchers.size === 0) signal.addEventListener('abort', notify);
  watchers.add(watcher);
}

export function unwatchAbort(signal: AbortSignal, watcher: Abortable): void {
  const watchers = watchersOf.get(signal);
  if (watchers?.delete(watcher) && watchers.size === 0) signal.removeEventListener('abort', notify);
}
