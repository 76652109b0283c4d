import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { performance } from 'node:perf_hooks';
import { clearImmediate, setImmediate } from 'node:timers';
import type { TurnListener } from './clock.js';
import { detached } from './detached.js';

const ACCEPTED = 'net.server.socket';

/** Reports each turn of Node's event loop, until the function that it returns is called. */
export function watchLoop(listener: TurnListener): () => void {
  const { nodeTiming } = performance;
  let idleMs = nodeTiming.idleTime;
  let hasAccepted = false;
  const onAccepted = (): void => void (hasAccepted = true);
  // An immediate that is not referenced runs once a turn, and neither wakes the loop nor keeps the process alive.
  let immediate = detached(() => setImmediate(onTurn).unref());

  function onTurn(): void {
    immediate = setImmediate(onTurn).unref();
    const idleBeforeMs = idleMs;
    idleMs = nodeTiming.idleTime;
    listener(idleMs - idleBeforeMs, hasAccepted);
    hasAccepted = false;
  }

  subscribe(ACCEPTED, onAccepted);
  return () => {
    clearImmediate(immediate);
    unsubscribe(ACCEPTED, onAccepted);
  };
}
