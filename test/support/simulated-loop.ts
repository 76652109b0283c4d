import { BlockException, Sentinel } from 'nestjs-sentinel/core';
import { ManualClock } from 'nestjs-sentinel/testing';
import { NO_CONTEXT } from '../../lib/kernel/context.js';
import { engineOf } from '../../lib/core/engine.js';
import type { TurnListener } from '../../lib/kernel/time/clock.js';

/** What a handler does, in order. */
export type Step = { cpu: number } | { io: number };

export interface Traffic {
  perSecond: number;
  steps: Step[];
  fromMs?: number;
  untilMs?: number;
  priority?: 'low' | 'normal' | 'critical';
  isNewConnection?: boolean;
}

/** Clients that each send again as soon as they have an answer. */
export type Crowd = Omit<Traffic, 'perSecond'> & { clients: number };

export interface Scenario {
  traffic: (Traffic | Crowd)[];
  untilMs: number;
  seed?: number;
  /** Work that is no request's: it takes `cpu` at `fromMs`, and again `restMs` after each time. */
  job?: { fromMs: number; cpu: number; restMs: number };
  options?: ConstructorParameters<typeof Sentinel>[0];
  /** Called after each turn. */
  observe?: (sentinel: Sentinel, nowMs: number) => void;
}

export interface Call {
  source: Traffic | Crowd;
  atMs: number;
  answeredAtMs?: number;
  refusal?: BlockException;
}

const READ_MS = 0.05;
const ACCEPT_MS = 0.05;
const LONGEST_SLEEP_MS = 20;

/** A clock with an event loop, in which time passes without timers firing. */
export class LoopClock extends ManualClock {
  readonly listeners = new Set<TurnListener>();

  watchLoop(listener) {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Ends a turn. */
  turn(idleMs: number, hasAccepted: boolean) {
    for (const listener of this.listeners) listener(idleMs, hasAccepted);
  }

  spend(ms: number) {
    this.nowMs += ms;
  }
}

function arrivalsOf({ traffic, untilMs, seed = 1 }: Scenario): Call[] {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const random = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const calls: Call[] = [];
  for (const source of traffic) {
    let atMs = source.fromMs ?? 0;
    if ('clients' in source) for (let i = 0; i < source.clients; i++) calls.push({ source, atMs });
    else {
      const next = () => (atMs -= (Math.log(random()) * 1000) / source.perSecond);
      while (next() < (source.untilMs ?? untilMs)) calls.push({ source, atMs });
    }
  }
  return calls.sort((a, b) => a.atMs - b.atMs);
}

/**
 * Runs Poisson traffic through a real Sentinel on a model of libuv's loop. Each turn runs the timers that are due,
 * sleeps if there is nothing to do, reads every request that was ready, and accepts one connection.
 */
export function simulate(scenario: Scenario): Call[] {
  const { untilMs, job } = scenario;
  const clock = new LoopClock(0);
  const sentinel = new Sentinel({ clock, rules: { system: [{ adaptive: true }] }, ...scenario.options });
  const calls = arrivalsOf(scenario);
  const coming = [...calls].reverse();
  const timers: { atMs: number; run: () => void }[] = [];
  const unaccepted: Call[] = [];
  let readable: Call[] = [];

  const insert = <T extends { atMs: number }>(latestFirst: T[], item: T) =>
    latestFirst.splice(latestFirst.findLastIndex(({ atMs }) => atMs > item.atMs) + 1, 0, item);
  const isDue = (latestFirst: { atMs: number }[], nowMs: number) => (latestFirst.at(-1)?.atMs ?? Infinity) <= nowMs;

  function answer(call: Call) {
    const { source } = call;
    call.answeredAtMs = clock.now();
    if (!('clients' in source) || clock.now() >= (source.untilMs ?? untilMs)) return;
    calls.push({ source, atMs: clock.now() + 0.1 });
    insert(coming, calls.at(-1)!);
  }

  function proceed(call: Call, entry, [step, ...rest]: Step[]) {
    if (step === undefined) {
      entry.exit();
      answer(call);
    } else if ('io' in step) {
      insert(timers, { atMs: clock.now() + step.io, run: () => proceed(call, entry, rest) });
    } else {
      clock.spend(step.cpu);
      proceed(call, entry, rest);
    }
  }

  function read(call: Call) {
    clock.spend(READ_MS);
    // As the request stages hand over a route's priority.
    engineOf(sentinel).contextSource = {
      getStore: () => ({ ...NO_CONTEXT, priority: call.source.priority ?? 'normal' }),
    };
    try {
      proceed(call, sentinel.entry('r', { inbound: true }), call.source.steps);
    } catch (error) {
      if (!(error instanceof BlockException)) throw error;
      call.refusal = error;
      answer(call);
    }
  }

  let jobAtMs = job?.fromMs ?? Infinity;
  while (clock.now() < untilMs) {
    clock.advance(0);
    const phaseAtMs = clock.now();
    while (isDue(timers, phaseAtMs)) timers.pop()!.run();
    if (jobAtMs <= clock.now()) {
      clock.spend(job!.cpu);
      jobAtMs = clock.now() + job!.restMs;
    }
    const wakeAtMs = Math.min(jobAtMs, timers.at(-1)?.atMs ?? Infinity, coming.at(-1)?.atMs ?? Infinity);
    const hasWork = readable.length + unaccepted.length > 0;
    const idleMs = hasWork ? 0 : Math.min(LONGEST_SLEEP_MS, Math.max(0, wakeAtMs - clock.now()));
    clock.spend(idleMs + 1e-6);
    while (isDue(coming, clock.now())) {
      (coming.at(-1)!.source.isNewConnection ? unaccepted : readable).push(coming.pop()!);
    }
    readable.forEach(read);
    readable = unaccepted.splice(0, 1);
    clock.spend(readable.length * ACCEPT_MS);
    clock.turn(idleMs, readable.length > 0);
    scenario.observe?.(sentinel, clock.now());
  }
  return calls;
}
