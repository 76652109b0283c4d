import type { Timer } from '../../kernel/time/clock.js';
import { Link, LinkedList } from '../../kernel/util/linked-list.js';
import type { Waiter } from '../../kernel/waiting/waiter.js';

/** A waiting call, as the rate that holds it back sees it. */
export class PlaceInLine extends Link {
  line: StartLine | undefined = undefined;

  constructor(
    readonly waiter: Waiter,
    /** How long until the call should be asked again. */
    readonly delayMs: (now: number) => number,
  ) {
    super();
  }
}

/** By the limiter's state, which outlives an edit of its rule. */
const lines = new WeakMap<object, StartLine>();

/** The calls whose turns came closer together than their rate allows. They start in order, and share one timer. */
export class StartLine {
  private readonly places = new LinkedList<PlaceInLine>();
  private timer: Timer | undefined = undefined;

  static isWaitingFor(state: unknown): boolean {
    return (lines.get(state as object)?.places.size ?? 0) > 0;
  }

  static join(state: unknown, place: PlaceInLine, now: number): void {
    const line = (place.line = lines.get(state as object) ?? new StartLine());
    lines.set(state as object, line);
    line.places.push(place);
    if (line.places.size === 1) line.wakeIn(place.delayMs(now));
  }

  leave(place: PlaceInLine): void {
    if (place.isLinked) this.places.remove(place);
    if (this.places.size === 0) this.timer?.cancel();
  }

  private wakeIn(delayMs: number): void {
    const { clock } = this.places.first!.waiter.attempt.resource;
    this.timer?.cancel();
    this.timer = clock.setTimer(delayMs, () => this.drain(clock.now()), true);
  }

  private drain(now: number): void {
    for (let place = this.places.first; place !== undefined; place = this.places.first) {
      const delayMs = place.delayMs(now);
      if (delayMs > 0) return this.wakeIn(delayMs);
      this.leave(place);
      place.waiter.proceed(now);
    }
  }
}
