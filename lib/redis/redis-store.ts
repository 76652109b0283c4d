import type { ClusterStore, Member, StoreErrorPolicy, StoreSession } from '../cluster/store.js';
import { ANYTHING, checkOptions, numberFrom, oneOf } from '../kernel/util/options.js';
import { checkClient, type RedisClient } from './client.js';
import { RedisSession } from './session.js';

const POLICIES: readonly StoreErrorPolicy[] = ['local', 'allow', 'deny'];
const LONGEST_TIMEOUT_MS = 60_000;

/** What `new RedisStore()` takes. */
export interface RedisStoreOptions {
  /** An ioredis client or Cluster, on any options. It stays yours to close. */
  client: RedisClient;
  /** Begins every key. Instances with the same prefix are one fleet. Default `'sentinel'`. */
  prefix?: string;
  /** The longest that a call waits for Redis, in ms, from 1 to 60,000. Default 100. */
  timeoutMs?: number;
  /** What decides while Redis is down. Default `'local'`: `count` divided by the instances last seen. */
  onStoreError?: StoreErrorPolicy;
  /** The fleet's usual size, which an instance that starts during an outage divides its limits by. Default 1. */
  expectedInstances?: number;
}

/** Keeps the counts of `clusterMode` rules in Redis. Give it to the option `cluster`. */
export class RedisStore implements ClusterStore {
  readonly onStoreError: StoreErrorPolicy;
  readonly expectedInstances: number;
  private readonly client: RedisClient;
  private readonly prefix: string;
  private readonly timeoutMs: number;

  constructor(options: RedisStoreOptions) {
    checkClient(options?.client, 'RedisStore');
    checkOptions('RedisStore', options, {
      client: ANYTHING,
      prefix: [(value) => typeof value === 'string' && /^[^{}]+$/.test(value), 'text without braces'],
      timeoutMs: numberFrom(1, LONGEST_TIMEOUT_MS),
      expectedInstances: numberFrom(1),
      onStoreError: oneOf(...POLICIES),
    });
    const { client, prefix = 'sentinel', timeoutMs = 100, onStoreError = 'local' } = options;
    this.expectedInstances = options.expectedInstances ?? 1;
    this.client = client;
    this.prefix = prefix;
    this.timeoutMs = timeoutMs;
    this.onStoreError = onStoreError;
  }

  /** @internal Called by the `Sentinel` that is given the store. */
  open(member: Member): StoreSession {
    return new RedisSession(this.client, this.prefix, this.timeoutMs, member);
  }
}
