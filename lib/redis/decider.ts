import type { AcquireRequest } from '../cluster/store.js';
import { detached } from '../kernel/time/detached.js';
import { messageOf } from '../kernel/util/text.js';
import { type Answers, Batch } from './batch.js';
import type { RedisClient } from './client.js';
import type { KeyNames } from './key-names.js';
import { DECIDE } from './lua/decide.js';
import { type Watch, Watchdog } from './watchdog.js';

const MAX_SCOPES = 10_000;

/** A resource's way to the server that holds its keys. */
interface Lane {
  readonly scope: string;
  /** That server's clock minus `performance.now()`. It errs on the low side, which makes deadlines early. */
  offsetMs: number;
  open: Batch | undefined;
}

/** The time on Redis's clock, and the answers unless the deadline had passed. */
function parse(reply: unknown): [at: number, answers: Answers | undefined] {
  const [seconds, micros, answers] = JSON.parse(reply as string) as [number, number, Answers?];
  return [seconds * 1000 + micros / 1000, answers];
}

/**
 * Sends the requests of one turn of the event loop together. Each batch has a deadline on Redis's clock, so one that
 * ioredis or a frozen server delivers after its calls were decided here charges nothing.
 */
export class Decider {
  /** What a new lane starts from. Until a reply has told it, every deadline has passed. */
  private offsetMs = 0;
  private readonly lanes = new Map<string, Lane>();
  private filling: Lane[] = [];
  private readonly watchdog: Watchdog;

  constructor(
    private readonly client: RedisClient,
    private readonly names: KeyNames,
    private readonly timeoutMs: number,
    private readonly onFailure: (reason: string, scope: string) => void,
  ) {
    this.watchdog = new Watchdog(timeoutMs);
  }

  ask(request: AcquireRequest): void {
    const lane = this.lanes.get(request.resource) ?? this.addLane(request.resource);
    if (lane.open === undefined) {
      lane.open = new Batch(lane.scope);
      if (this.filling.push(lane) === 1) detached(setImmediate, this.flush);
    }
    lane.open.add(request);
    if (lane.open.isFull) detached(() => this.send(lane));
  }

  /** Loads the script and reads Redis's clock, so that the first calls need not. */
  async prepare(): Promise<void> {
    const [at] = parse(await DECIDE.run(this.client, this.names.instances, 0));
    this.offsetMs = at - performance.now();
    for (const lane of this.lanes.values()) lane.offsetMs = this.offsetMs;
  }

  readonly flush = (): void => {
    const lanes = this.filling;
    this.filling = [];
    for (const lane of lanes) this.send(lane);
  };

  /** Fails every request that has no answer yet. */
  failAll(): void {
    this.watchdog.expireAll();
    for (const lane of this.filling.splice(0)) {
      const batch = lane.open;
      lane.open = undefined;
      batch?.fail();
    }
  }

  private addLane(resource: string): Lane {
    if (this.lanes.size >= MAX_SCOPES) {
      detached(this.flush);
      this.lanes.clear();
    }
    const lane = { scope: this.names.scopeOf(resource), offsetMs: this.offsetMs, open: undefined };
    this.lanes.set(resource, lane);
    return lane;
  }

  private send(lane: Lane): void {
    const batch = lane.open;
    if (batch === undefined) return;
    lane.open = undefined;
    const watch = this.watchdog.watch(this.timeoutMs, () => this.fail(batch, `no answer in ${this.timeoutMs} ms`));
    this.transmit(lane, batch, watch, watch.dueAt);
  }

  private transmit(lane: Lane, batch: Batch, watch: Watch, dueAt: number): void {
    const sentAt = performance.now();
    DECIDE.run(this.client, lane.scope, Math.floor(dueAt + lane.offsetMs), batch.encode()).then(
      (reply) => {
        const [at, answers] = parse(reply);
        const now = performance.now();
        // Redis read its clock between the two moments.
        this.offsetMs = lane.offsetMs = Math.min(Math.max(lane.offsetMs, at - now), at - sentAt);
        if (answers !== undefined) {
          if (this.watchdog.end(watch)) batch.answer(answers, at);
        } else if (this.watchdog.isWatching(watch)) {
          // It charged nothing, and its calls still wait: the clocks were out of step, or this process stalled.
          this.transmit(lane, batch, watch, Math.max(watch.dueAt, now + this.timeoutMs / 4));
        }
      },
      (error) => this.watchdog.end(watch) && this.fail(batch, messageOf(error)),
    );
  }

  private fail(batch: Batch, reason: string): void {
    this.onFailure(reason, batch.scope);
    batch.fail();
  }
}
