import type { Member } from '../cluster/store.js';

/** Stands for the heartbeats and the messages, which belong to no resource. */
export const MEMBERSHIP = '';
/** One late reply is no outage. That takes silence for this many timeouts more, or only late replies for a while. */
const SILENT_TIMEOUTS = 3;
const LATE_FOR_MS = 1000;

export interface HealthPort {
  /** Whether resources may live on different servers. */
  isSharded(): boolean;
  /** Writes a key beside the resource's own, and rejects unless that is answered in time. */
  probe(resource: string, limitMs: number): Promise<unknown>;
  /** Completes the reason for a failure. */
  explain(error: unknown): Promise<string> | string;
  onLoss(): void;
}

/** Knows what of the store is in reach: all of it, none, or in a Cluster all but some resources. */
export class Health {
  state: 'connecting' | 'up' | 'down' | 'closed' = 'connecting';
  readonly lost = new Set<string>();
  private readonly lateSpells = new Map<string, { since: number; latest: number }>();

  constructor(
    private readonly member: Member,
    private readonly timeoutMs: number,
    private readonly port: HealthPort,
  ) {}

  isUp(resource: string): boolean {
    return this.state !== 'down' && this.state !== 'closed' && (this.lost.size === 0 || !this.lost.has(resource));
  }

  answered(resource: string): void {
    if (this.lateSpells.size > 0) this.lateSpells.delete(this.areaOf(resource));
  }

  late(resource: string): void {
    if (!this.isUp(resource)) return;
    const [now, area] = [performance.now(), this.areaOf(resource)];
    const longestMs = Math.max(LATE_FOR_MS, SILENT_TIMEOUTS * this.timeoutMs);
    const lose = (): void => this.failed(resource, new Error(`no answer in ${this.timeoutMs} ms`));
    const spell = this.lateSpells.get(area);
    if (spell !== undefined && now - spell.latest < longestMs) {
      spell.latest = now;
      return now - spell.since > longestMs ? lose() : undefined;
    }
    this.lateSpells.set(area, { since: now, latest: now });
    this.port.probe(resource, SILENT_TIMEOUTS * this.timeoutMs).then(() => this.member.storeLate(), lose);
  }

  failed(resource: string, error: unknown): void {
    if (!this.isUp(resource)) return;
    const isPartial = this.state === 'up' && this.port.isSharded();
    if (isPartial) this.lost.add(resource);
    else this.state = 'down';
    this.lateSpells.delete(this.areaOf(resource));
    this.member.storeDown(this.port.explain(error), isPartial ? resource : undefined);
    this.port.onLoss();
  }

  /** For the whole store. */
  recovered(): void {
    this.state = 'up';
    this.lost.clear();
    this.member.storeUp(undefined);
  }

  /** A resource is back once its server takes a write as quickly as a call needs it. */
  probeLost(): void {
    for (const resource of this.lost) {
      const regain = (): unknown => this.state === 'up' && this.lost.delete(resource) && this.member.storeUp(resource);
      this.port.probe(resource, this.timeoutMs).then(regain, () => {});
    }
  }

  private areaOf(resource: string): string {
    return this.port.isSharded() ? resource : MEMBERSHIP;
  }
}
