/** A search starts once long turns have outweighed the short ones by this much. */
const STUBBORN = { turns: 4, ms: 500 };
const RELIEF = 3;
const SEARCH_TURNS = 3;
const CALM_TO_GIVE_UP_MS = 30;
const WINDOW_MS = 500;
/** Under a flood, calls would fill the place of a job that has ended, and hide that it has. */
const SEARCH_AGAIN_MS = 5000;

/**
 * The part of a long turn that is not the calls' doing, such as a background job's. Shedding cannot shorten it. It is
 * found by trial: if turns stay long while shedding, no call is let in for a few, and it is what remains.
 */
export class BackgroundLag {
  ms = 0;
  private longTurns = 0;
  private longForMs = 0;
  private searchTurns = 0;
  private calmForMs = 0;
  private ageMs = 0;
  private windowMs = 0;
  private longestInWindowMs = 0;

  get isSearching(): boolean {
    return this.searchTurns > 0;
  }

  get isSuspected(): boolean {
    return this.longTurns > 0;
  }

  /** For every turn, shedding or not: the lag is no longer than the turns are. */
  turned(busyMs: number, elapsedMs: number): void {
    if (this.ms === 0) return;
    this.longestInWindowMs = Math.max(this.longestInWindowMs, busyMs);
    if ((this.windowMs += elapsedMs) < WINDOW_MS) return;
    this.ms = Math.min(this.ms, this.longestInWindowMs);
    this.windowMs = this.longestInWindowMs = 0;
  }

  /**
   * For each turn while shedding.
   * @param callsMs How much of the turn its calls account for.
   * @returns Whether a search has just found a lag.
   */
  search(busyMs: number, elapsedMs: number, callsMs: number, targetMs: number): boolean {
    if (this.ms > 0 && (this.ageMs += elapsedMs) > SEARCH_AGAIN_MS) this.ms = 0;
    if (busyMs - this.ms <= targetMs) {
      this.longForMs -= RELIEF * elapsedMs;
      if (this.longForMs <= 0 || (this.calmForMs += elapsedMs) > CALM_TO_GIVE_UP_MS) this.giveUp();
      return false;
    }
    this.calmForMs = 0;
    if (!this.isSearching) {
      this.longForMs += busyMs;
      if (++this.longTurns >= STUBBORN.turns && this.longForMs >= STUBBORN.ms) this.searchTurns = SEARCH_TURNS;
      return false;
    }
    if (--this.searchTurns > 0) return false;
    this.ms = Math.max(0, busyMs - callsMs);
    this.ageMs = 0;
    this.giveUp();
    return true;
  }

  giveUp(): void {
    this.longTurns = this.longForMs = this.searchTurns = 0;
  }
}
