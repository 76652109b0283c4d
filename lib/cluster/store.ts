import type { LimiterConfig } from '../algorithms/rate/limiter.js';

/** What decides while the store is down: this instance's share of each limit, or nothing, or a refusal. */
export type StoreErrorPolicy = 'local' | 'allow' | 'deny';

/** Where a fleet keeps its counts. `RedisStore` is one. */
export interface ClusterStore {
  /** What decides while the store is down. */
  readonly onStoreError: StoreErrorPolicy;
  /** The fleet's size, until the store has told it. */
  readonly expectedInstances: number;
  /** @internal Joins the fleet as one instance. */
  open(member: Member): StoreSession;
}

/** An instance, as its store sees it. */
export interface Member {
  readonly id: string;
  /** JSON to keep beside the instance's name until the next heartbeat. */
  report(): string | undefined;
  /** With a resource, only the server that holds that one is meant. */
  storeUp(resource: string | undefined): void;
  storeDown(reason: string | Promise<string>, resource: string | undefined): void;
  /** Some calls were decided without the store, which is up but answered late. */
  storeLate(): void;
  /** Messages are being heard from now on. Earlier ones may have been missed. */
  caughtUp(): void;
  warn(message: string): void;
  counted(instances: number): void;
  heard(message: Message): void;
}

export type Message =
  | { type: 'reset'; resource?: string; key?: string }
  | { type: 'command'; command: unknown }
  /** These leases have moved up into a slot. */
  | { type: 'slots'; resource: string; leases: string[] }
  /** Another instance has changed what the store holds under `key`. */
  | { type: 'changed'; resource: string; key: string; from: string };

export interface StoredText {
  readonly text: string;
  readonly lifeMs: number;
  readonly onlyIfAbsent?: boolean;
}

/** What one instance has to say about one semaphore. Each list holds the ids of leases. */
export interface SlotRequest {
  readonly resource: string;
  readonly name: string;
  readonly limit: number;
  readonly maxQueued: number;
  /** How long a lease lasts unless it is named again. */
  readonly lifeMs: number;
  /** These want a slot. */
  readonly take: string[];
  /** These have one, whether or not the store agrees. */
  readonly hold: string[];
  readonly free: string[];
}

export interface StoreSession {
  /** Resolves once the store is known to be up or down. */
  readonly started: Promise<void>;
  /** Answers later, and within the store's timeout. Requests about one resource are decided in order. */
  ask(request: AcquireRequest): void;
  /** Gives the place in line of each lease in `take`, from 0, or -1 if there was no room for it. */
  askSlots(request: SlotRequest): Promise<number[]>;
  /** These three reject unless the store answers within its timeout. */
  read(resource: string, name: string): Promise<string | undefined>;
  write(resource: string, name: string, stored: StoredText): Promise<boolean>;
  erase(resource: string, name: string): Promise<void>;
  /** Forgets all counts, or those of one resource. */
  forgetAll(resource: string | undefined): Promise<void>;
  forget(resource: string, counters: readonly Counter[]): Promise<void>;
  /** Tells every instance that is connected, this one included. */
  publish(message: Message): Promise<void>;
  /** Each live instance's id and report. */
  members(): Promise<[id: string, report: string | undefined][]>;
  close(): Promise<void>;
}

/** A rule's algorithm and settings. */
export interface SharedLimit {
  /** The same on every instance, and for every `count`. */
  readonly id: string;
  readonly config: LimiterConfig;
  /** How long a key that is over the limit is locked out. 0 for not at all. */
  readonly lockMs: number;
  /** Hears what the whole fleet has used of a key's limit. */
  noteUsed(key: string, used: number): void;
}

/** What one rule has counted for one key. */
export interface Counter {
  readonly limit: SharedLimit;
  readonly key: string;
}

/** A counter that a call is charged to, `times` its cost. */
export interface Part extends Counter {
  readonly times: number;
}

/** What a call has paid, by the store's clock. */
export interface Payment {
  readonly count: number;
  readonly at: number;
  readonly waitMs: number;
}

export interface AcquireRequest {
  readonly resource: string;
  readonly parts: readonly Part[];
  /** `'take'` charges all parts or none, and `'quote'` also reads what is left. `'charge'` cannot be refused. */
  readonly action: 'take' | 'quote' | 'charge' | 'refund';
  readonly count: number;
  /** What a refund is part of. */
  readonly refunded: Payment | undefined;
  /** One of these three is called. After `failed`, a late answer may follow. `readings` has one entry a part. */
  granted(at: number, waitMs: number, readings: readonly Reading[] | undefined): void;
  refused(readings: readonly Reading[]): void;
  failed(): void;
}

export interface Reading {
  readonly refuses: boolean;
  readonly used: number;
  /** Until a refused call would pass, or until `remaining` grows. Infinity if no time is certain. */
  readonly afterMs: number;
  readonly remaining: number;
  /** What is left of a lock-out. */
  readonly lockedMs: number;
}
