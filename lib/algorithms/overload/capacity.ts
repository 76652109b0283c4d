/**
 * How many calls the process can have in flight with none queueing: the rate at which it finishes them
 * times the quickest latency, as in TCP BBR. Both are from the current second and the one before.
 */
export class Capacity {
  private second = -Infinity;
  private finished = [0, 0];
  private quickestMs = [Infinity, Infinity];

  add(latencyMs: number, now: number): void {
    this.roll(now);
    this.finished[0]++;
    this.quickestMs[0] = Math.min(this.quickestMs[0], latencyMs);
  }

  /** At least 1, so that the measuring goes on. */
  calls(now: number): number {
    this.roll(now);
    const perSecond = Math.max(...this.finished);
    return perSecond === 0 ? 1 : Math.max(1, (perSecond * Math.min(...this.quickestMs)) / 1000);
  }

  private roll(now: number): void {
    const second = Math.floor(now / 1000);
    if (second === this.second) return;
    const follows = second === this.second + 1;
    this.finished = [0, follows ? this.finished[0] : 0];
    this.quickestMs = [Infinity, follows ? this.quickestMs[0] : Infinity];
    this.second = second;
  }
}
