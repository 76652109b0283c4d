export type Resets = 'daily' | 'weekly' | 'monthly';

/** A day, week or month, in epoch milliseconds. */
export interface Period {
  readonly startsAt: number;
  readonly endsAt: number;
}

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

export function isTimeZone(name: unknown): boolean {
  try {
    return typeof name === 'string' && Boolean(new Intl.DateTimeFormat('en', { timeZone: name }));
  } catch {
    return false;
  }
}

/** The periods of one time zone. A week starts on Monday. */
export class Calendar {
  private readonly format: Intl.DateTimeFormat;
  private latest: Period = { startsAt: NaN, endsAt: NaN };

  constructor(
    private readonly resets: Resets,
    timeZone = 'UTC',
  ) {
    this.format = new Intl.DateTimeFormat('en', { timeZone, year: 'numeric', month: 'numeric', day: 'numeric' });
  }

  periodAt(time: number): Period {
    if (time >= this.latest.startsAt && time < this.latest.endsAt) return this.latest;
    const [first, next] = this.datesAround(this.dateAt(time));
    return (this.latest = { startsAt: this.startOf(first), endsAt: this.startOf(next) });
  }

  /** The zone's date, as the midnight that it has in UTC. */
  private dateAt(time: number): number {
    const parts = Object.fromEntries(this.format.formatToParts(time).map(({ type, value }) => [type, Number(value)]));
    return Date.UTC(parts.year, parts.month - 1, parts.day);
  }

  private datesAround(date: number): [first: number, next: number] {
    const day = new Date(date);
    if (this.resets === 'daily') return [date, date + DAY_MS];
    if (this.resets === 'monthly') {
      return [Date.UTC(day.getUTCFullYear(), day.getUTCMonth()), Date.UTC(day.getUTCFullYear(), day.getUTCMonth() + 1)];
    }
    const monday = date - ((day.getUTCDay() + 6) % 7) * DAY_MS;
    return [monday, monday + 7 * DAY_MS];
  }

  /** Searched for, since daylight saving can skip a midnight. */
  private startOf(date: number): number {
    let [before, after] = [(date - DAY_MS) / MINUTE_MS, (date + DAY_MS) / MINUTE_MS];
    while (after - before > 1) {
      const middle = Math.floor((before + after) / 2);
      if (this.dateAt(middle * MINUTE_MS) < date) before = middle;
      else after = middle;
    }
    return after * MINUTE_MS;
  }
}
