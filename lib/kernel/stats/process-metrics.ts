import os from 'node:os';
import { performance, type EventLoopUtilization } from 'node:perf_hooks';
import type { Clock, Timer } from '../time/clock.js';
import { usableCores } from './cpu-quota.js';

export const TICK_MS = 20;
const CPU_PERIOD_MS = 250;

/** How hard the process is working. It samples only between `acquire` and the matching `release`. */
export class ProcessMetrics {
  /** From 0 to 1: of the CPU quota or of the event loop's one thread, whichever is fuller. */
  cpuUsage = 0;
  /** The host's one-minute load average. */
  load = 0;
  private lastDelayMs = 0;
  private users = 0;
  private timer: Timer | undefined;
  private dueAt = Infinity;
  private cores = 1;
  private sampledAt = 0;
  private cpuMs = 0;
  private loop: EventLoopUtilization | undefined;

  constructor(private readonly clock: Clock) {}

  get isSampling(): boolean {
    return this.users > 0;
  }

  acquire(): void {
    if (this.users++ > 0) return;
    this.cores = usableCores();
    this.sample(this.clock.now());
    this.cpuUsage = this.lastDelayMs = 0;
    this.schedule();
  }

  release(): void {
    if (--this.users > 0) return;
    this.timer?.cancel();
    this.dueAt = Infinity;
  }

  /** A tick that is overdue counts too, because under a flood it is the timers that starve. */
  eventLoopDelayMs(now: number): number {
    return Math.max(this.lastDelayMs, now - this.dueAt);
  }

  private schedule(): void {
    this.dueAt = this.clock.now() + TICK_MS;
    this.timer = this.clock.setTimer(TICK_MS, () => this.tick(), false);
  }

  private tick(): void {
    const now = this.clock.now();
    this.lastDelayMs = now - this.dueAt;
    if (now - this.sampledAt >= CPU_PERIOD_MS) this.sample(now);
    this.schedule();
  }

  private sample(now: number): void {
    const { user, system } = process.cpuUsage();
    const cpuMs = (user + system) / 1000;
    const loop = performance.eventLoopUtilization();
    const coresUsed = (cpuMs - this.cpuMs) / (now - this.sampledAt);
    // Capped by the CPU really used, as the loop also counts as busy while it is blocked or descheduled.
    const loopShare = Math.min(coresUsed, performance.eventLoopUtilization(loop, this.loop).utilization || 0);
    this.cpuUsage = Math.min(1, Math.max(coresUsed / this.cores, loopShare));
    this.load = os.loadavg()[0];
    this.sampledAt = now;
    this.cpuMs = cpuMs;
    this.loop = loop;
  }
}
