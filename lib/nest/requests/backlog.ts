import type { Listener } from '../../kernel/policy.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import type { Clock, Timer } from '../../kernel/time/clock.js';
import { Link, LinkedList } from '../../kernel/util/linked-list.js';

/** A waiting event asks again at least this often, so that a change of the rules takes effect. */
const LONGEST_SLEEP_MS = 1000;
/** The line of the events that wait for a rule on all calls. */
export const MAIN_LINE = '';

/** An event's place in a line. */
export class Place extends Link {
  private resume: (() => void) | undefined = undefined;
  private timer: Timer | undefined = undefined;

  constructor(
    private readonly backlog: Backlog,
    readonly lineName: string,
  ) {
    super();
  }

  /**
   * Resolves when it is worth asking the rules again: as it becomes the first in line or, if it is that already, after
   * `delayMs`. Where no delay is known, the end of any call may have made room.
   */
  turn(delayMs: number | undefined, longestMs = LONGEST_SLEEP_MS): Promise<void> {
    if (this.before === undefined) {
      this.timer = this.backlog.clock.setTimer(Math.min(delayMs ?? Infinity, longestMs), () => this.wake(), true);
      if (delayMs === undefined) this.backlog.wakeOnRelease(this);
    }
    return new Promise((resolve) => (this.resume = resolve));
  }

  wake(): void {
    this.timer?.cancel();
    this.resume?.();
  }

  leave(): void {
    this.timer?.cancel();
    this.backlog.remove(this);
  }
}

/** The events of one handler that are waiting. Each key has a line of its own, and only the first in a line asks. */
export class Backlog implements Listener {
  readonly clock: Clock;
  size = 0;
  private readonly lines = new Map<string, LinkedList<Place>>();
  private readonly wantSlots = new Set<Place>();
  /** Whether a call has ended since a place last began to sleep. */
  private hasReleased = false;

  constructor(private readonly resources: readonly Resource[]) {
    this.clock = resources[0].clock;
  }

  has(lineName: string): boolean {
    return this.lines.has(lineName);
  }

  join(lineName: string): Place {
    const place = new Place(this, lineName);
    if (!this.lines.has(lineName)) this.lines.set(lineName, new LinkedList());
    this.lines.get(lineName)!.push(place);
    this.resources[0].stats.queued++;
    if (this.size++ === 0) for (const resource of this.resources) resource.addListener(this);
    return place;
  }

  remove(place: Place): void {
    const line = this.lines.get(place.lineName)!;
    const wasFirst = line.first === place;
    line.remove(place);
    this.wantSlots.delete(place);
    this.resources[0].stats.queued--;
    if (--this.size === 0) for (const resource of this.resources) resource.removeListener(this);
    if (line.first === undefined) this.lines.delete(place.lineName);
    else if (wasFirst) line.first.wake();
  }

  wakeOnRelease(place: Place): void {
    this.wantSlots.add(place);
    // The call that had the slot may have ended while the refusal was on its way.
    if (this.hasReleased) queueMicrotask(() => this.wakeAll());
    this.hasReleased = false;
  }

  onRelease(): void {
    this.hasReleased = true;
    this.wakeAll();
  }

  private wakeAll(): void {
    for (const place of this.wantSlots) place.wake();
    this.wantSlots.clear();
  }
}
