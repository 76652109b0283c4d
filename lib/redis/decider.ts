import type { AcquireRequest } from '../cluster/store.js';
import { detached } from '../kernel/time/detached.js';
import { Link, LinkedList } from '../kernel/util/linked-list.js';
import { type Answers, Batch } from './batch.js';
import type { Connection } from './connection.js';
import type { Health } from './health.js';
import type { KeyNames } from './key-names.js';
import { DECIDE } from './lua/decide.js';
import { type Watch, Watchdog } from './watchdog.js';

const MAX_LANES = 10_000;
/** Further batches wait here, so that a burst's time in line is not taken for slowness of Redis. */
const MAX_IN_FLIGHT = 32;
const LONGEST_IN_LINE_MS = 5000;

/** A resource's way to the server that holds its keys. */
interface Lane {
  readonly resource: string;
  readonly scope: string;
  /** That server's clock minus `performance.now()`. It errs on the low side, which makes deadlines early. */
  offsetMs: number;
  hasHistories: boolean;
  open: Batch | undefined;
}

class Queued extends Link {
  readonly since = performance.now();

  constructor(
    readonly lane: Lane,
    readonly batch: Batch,
  ) {
    super();
  }
}

/** No answers means that the deadline had passed. */
type Reply = [seconds: number, micros: number, answers?: Answers | 'histories', ...usage: number[]];

const timeOf = ([seconds, micros]: Reply): number => seconds * 1000 + micros / 1000;

/**
 * Sends the requests of one turn of the event loop together. Each batch has a deadline on Redis's clock, so one that
 * ioredis or a frozen server delivers after its calls were decided here charges nothing.
 */
export class Decider {
  /** What a new lane starts from. Until a reply has told it, every deadline has passed. */
  private offsetMs = 0;
  private readonly lanes = new Map<string, Lane>();
  private filling: Lane[] = [];
  private readonly line = new LinkedList<Queued>();
  private readonly inFlight = new Map<Watch, Batch>();
  private readonly watchdog: Watchdog;

  constructor(
    private readonly connection: Connection,
    private readonly names: KeyNames,
    private readonly timeoutMs: number,
    private readonly health: Pick<Health, 'answered' | 'late' | 'failed' | 'isUp'>,
  ) {
    this.watchdog = new Watchdog(timeoutMs);
  }

  ask(request: AcquireRequest): void {
    const lane = this.lanes.get(request.resource) ?? this.addLane(request.resource);
    if (lane.open === undefined) {
      lane.open = new Batch(lane.resource, lane.scope);
      if (this.filling.push(lane) === 1) detached(setImmediate, this.flush);
    }
    lane.open.add(request);
    if (lane.open.isFull) detached(() => this.close(lane));
  }

  /** Loads the script and reads Redis's clock, so that the first calls need not. */
  async prepare(): Promise<void> {
    const reply = await DECIDE.run(this.connection.client, [this.names.instances], 0);
    this.offsetMs = timeOf(JSON.parse(reply as string)) - performance.now();
    for (const lane of this.lanes.values()) lane.offsetMs = this.offsetMs;
  }

  readonly flush = (): void => {
    const lanes = this.filling;
    this.filling = [];
    for (const lane of lanes) this.close(lane);
  };

  /** Fails each request that has no answer yet, and whose resource is down. */
  failLost(): void {
    for (const [watch, batch] of [...this.inFlight]) {
      if (!this.health.isUp(batch.resource) && this.land(watch)) batch.fail();
    }
    this.flush();
    this.sendQueued();
  }

  private addLane(resource: string): Lane {
    if (this.lanes.size >= MAX_LANES) {
      detached(this.flush);
      this.lanes.clear();
    }
    const scope = this.names.scopeOf(resource);
    const lane = { resource, scope, offsetMs: this.offsetMs, hasHistories: false, open: undefined };
    this.lanes.set(resource, lane);
    return lane;
  }

  private close(lane: Lane): void {
    const batch = lane.open;
    if (batch === undefined) return;
    lane.open = undefined;
    if (this.line.size === 0 && this.inFlight.size < MAX_IN_FLIGHT) this.send(lane, batch);
    else this.line.push(new Queued(lane, batch));
  }

  private sendQueued(): void {
    for (let next = this.line.first; next && this.inFlight.size < MAX_IN_FLIGHT; next = this.line.first) {
      this.line.remove(next);
      if (performance.now() - next.since > LONGEST_IN_LINE_MS) this.giveUp(next.batch);
      else this.send(next.lane, next.batch);
    }
  }

  private send(lane: Lane, batch: Batch): void {
    if (!this.health.isUp(lane.resource)) return batch.fail();
    const watch: Watch = this.watchdog.watch(this.timeoutMs, () => {
      this.inFlight.delete(watch);
      this.giveUp(batch);
      this.sendQueued();
    });
    this.inFlight.set(watch, batch);
    this.transmit(lane, batch, watch, watch.dueAt);
  }

  private transmit(lane: Lane, batch: Batch, watch: Watch, dueAt: number): void {
    const sentAt = performance.now();
    const deadline = Math.floor(dueAt + lane.offsetMs);
    DECIDE.run(this.connection.client, batch.keys(lane.hasHistories), deadline, batch.encode()).then(
      (text) => {
        const reply: Reply = JSON.parse(text as string);
        const [at, now, answers] = [timeOf(reply), performance.now(), reply[2]];
        // Redis read its clock between the two moments.
        this.offsetMs = lane.offsetMs = Math.min(Math.max(lane.offsetMs, at - now), at - sentAt);
        if (typeof answers === 'object') return this.answer(batch, watch, reply);
        lane.hasHistories ||= answers === 'histories';
        // It charged nothing. It lacked keys, or else the clocks were out of step or this process stalled.
        if (this.inFlight.has(watch))
          this.transmit(lane, batch, watch, Math.max(watch.dueAt, now + this.timeoutMs / 4));
      },
      (error) => {
        if (!this.land(watch)) return;
        this.health.failed(batch.resource, error);
        batch.fail();
        this.sendQueued();
      },
    );
  }

  /** Also after the batch has been given up, so that its calls can take back what they were charged. */
  private answer(batch: Batch, watch: Watch, reply: Reply): void {
    if (this.land(watch)) this.health.answered(batch.resource);
    this.sendQueued();
    batch.answer(reply[2] as Answers, timeOf(reply));
    if (reply.length > 3) batch.noteUsage(reply.slice(3) as number[]);
  }

  /** False if the batch had been given up. */
  private land(watch: Watch): boolean {
    this.watchdog.end(watch);
    return this.inFlight.delete(watch);
  }

  private giveUp(batch: Batch): void {
    this.health.late(batch.resource);
    batch.fail();
  }
}
