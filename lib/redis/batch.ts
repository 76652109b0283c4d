import type { AcquireRequest, Part, Reading, SharedLimit } from '../cluster/store.js';
import { escapeKey, stemOf } from './key-names.js';
import { ACTION_CODES } from './lua/decide.js';

/** Small, so that Redis works on one batch while this process fills the next. */
const MAX_PARTS = 25;
const MAX_CALLS = 1000;
const READING_SIZE = 5;

/** By the number of the run, from 1. A run that has none is granted at once. */
export type Answers = Record<number, number[] | undefined>;

const configByLimit = new WeakMap<SharedLimit, string>();

/** The limiter's own numbers, so that the script derives none. */
function configOf(limit: SharedLimit): string {
  let json = configByLimit.get(limit);
  if (json !== undefined) return json;
  const config = { ...limit.config, lockMs: limit.lockMs || undefined };
  json = JSON.stringify(config, (_name, value) => (value === Infinity ? Number.MAX_VALUE : value));
  configByLimit.set(limit, json);
  return json;
}

/** A quote and a refund are each about one call. */
function isRepeat(request: AcquireRequest, { action, count, parts }: AcquireRequest): boolean {
  if (request.action !== action || action === 'quote' || action === 'refund') return false;
  if (request.count !== count || request.parts.length !== parts.length) return false;
  if (request.parts === parts) return true;
  for (let index = 0; index < parts.length; index++) {
    const { key, limit, times } = request.parts[index];
    if (key !== parts[index].key || limit !== parts[index].limit || times !== parts[index].times) return false;
  }
  return true;
}

function readingsIn(answer: number[], from: number): Reading[] | undefined {
  if (from === answer.length) return undefined;
  const readings: Reading[] = [];
  for (let at = from; at < answer.length; at += READING_SIZE) {
    const [refuses, used, afterMs, remaining, lockedMs] = answer
      .slice(at, at + READING_SIZE)
      .map((figure) => (figure === -1 ? Infinity : figure));
    readings.push({ refuses: refuses === 1, used, afterMs, remaining, lockedMs });
  }
  return readings;
}

/** Requests about one resource, in the form that `DECIDE` takes. A run of equal ones is asked once. */
export class Batch {
  private readonly requests: AcquireRequest[] = [];
  private readonly limits: SharedLimit[] = [];
  private readonly input: number[] = [];
  /** For each run, where in `input` its length is. */
  private readonly runs: number[] = [];
  private readonly parts: Part[] = [];
  private readonly limitOfPart: number[] = [];

  constructor(
    readonly resource: string,
    private readonly scope: string,
  ) {}

  get size(): number {
    return this.requests.length;
  }

  get isFull(): boolean {
    return this.parts.length >= MAX_PARTS || this.requests.length >= MAX_CALLS;
  }

  add(request: AcquireRequest): void {
    const { requests, input, runs, limits } = this;
    const count = requests.push(request);
    if (count > 1 && isRepeat(request, requests[count - 2])) return void input[runs[runs.length - 1]]++;
    const { action, parts, refunded } = request;
    runs.push(input.length + 1);
    input.push(ACTION_CODES[action], 1, request.count);
    if (refunded !== undefined) input.push(refunded.count, refunded.at, refunded.waitMs);
    input.push(parts.length);
    for (const part of parts) {
      this.parts.push(part);
      this.limitOfPart.push(limits.indexOf(part.limit) + 1 || limits.push(part.limit));
      input.push(part.times);
    }
  }

  keys(withHistories: boolean): string[] {
    const stems = this.limits.map((limit) => this.scope + stemOf(limit));
    const keys = this.parts.map(({ key }, index) => stems[this.limitOfPart[index] - 1] + escapeKey(key));
    if (!withHistories) return keys;
    return keys.concat(keys.flatMap((key, index) => (this.parts[index].limit.config.family === 'w' ? `${key}%h` : [])));
  }

  /** @param usage Pairs of a part's number, from 1, and what its key has used. */
  noteUsage(usage: readonly number[]): void {
    for (let index = 0; index < usage.length; index += 2) {
      const { limit, key } = this.parts[usage[index] - 1];
      limit.noteUsed(key, usage[index + 1]);
    }
  }

  encode(): string {
    return `[[${this.limits.map(configOf).join()}],${JSON.stringify(this.limitOfPart)},${JSON.stringify(this.input)}]`;
  }

  answer(answers: Answers, at: number): void {
    const { requests, input, runs } = this;
    let next = 0;
    for (let run = 0; run < runs.length; run++) {
      const answer = answers[run + 1];
      const end = next + input[runs[run]];
      if (answer === undefined) {
        while (next < end) requests[next++].granted(at, 0, undefined);
        continue;
      }
      const [passed, waiting] = answer;
      const readings = readingsIn(answer, 2 + waiting);
      const quoted = requests[next].action === 'quote' ? readings : undefined;
      for (let call = 0; call < passed; call++) requests[next++].granted(at, 0, quoted);
      for (let call = 0; call < waiting; call++) requests[next++].granted(at, answer[2 + call], quoted);
      while (next < end) requests[next++].refused(readings!);
    }
  }

  fail(): void {
    for (const request of this.requests) request.failed();
  }
}
