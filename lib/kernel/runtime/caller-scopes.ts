import { KeyTable, MAX_KEYS, shortKey } from '../../algorithms/key-table.js';
import type { Attempt } from '../attempt.js';
import { DEFAULT_ENTRANCE } from '../context.js';
import { RECENT, Scope } from '../stats/scope.js';
import type { Resource } from './resource.js';

/** A resource's counts by origin and by entrance. They are kept without a rule, so that a new one knows the past. */
export class CallerScopes {
  private readonly origins: KeyTable<Scope>;
  private readonly entrances: KeyTable<Scope>;
  private readonly defaultEntrance: Scope;

  constructor(private readonly resource: Resource) {
    this.origins = this.newTable('origins');
    this.entrances = this.newTable('entrances');
    // Every call so far has come through the default entrance.
    this.defaultEntrance = resource.scope.copy();
  }

  ofOrigin(origin: string): Scope | undefined {
    return this.origins.get(shortKey(origin));
  }

  ofEntrance(entrance: string): Scope | undefined {
    return entrance === DEFAULT_ENTRANCE ? this.defaultEntrance : this.entrances.get(shortKey(entrance));
  }

  enter({ context: { entrance, origin, inbound }, count }: Attempt, now: number): Scope[] {
    const scopes = [this.ofEntrance(entrance) ?? this.entrances.add(shortKey(entrance), new Scope(), now)];
    if (origin !== '') scopes.push(this.ofOrigin(origin) ?? this.origins.add(shortKey(origin), new Scope(), now));
    if (inbound) scopes.push(this.resource.runtime.inbound.scope);
    for (let index = 0; index < scopes.length; index++) scopes[index].enter(count, now);
    return scopes;
  }

  /** @param scopes Undefined for an attempt that started before these scopes were made. */
  leave(scopes: readonly Scope[] = [this.defaultEntrance]): void {
    for (let index = 0; index < scopes.length; index++) scopes[index].active--;
  }

  forget(): void {
    for (const scope of [this.defaultEntrance, ...this.origins.values(), ...this.entrances.values()]) scope.forget();
  }

  sweep(now: number): void {
    for (const scopes of [this.defaultEntrance, this.origins, this.entrances]) scopes.sweep(now);
  }

  private newTable(what: string): KeyTable<Scope> {
    return new KeyTable<Scope>(MAX_KEYS, {
      isIdle: (scope, now) => scope.sweep(now),
      weightOf: (scope, now) => (scope.active > 0 ? Infinity : RECENT.sum(scope.hits, now)),
      onLoss: () => this.resource.warnOfLostKeys(what, MAX_KEYS),
    });
  }
}
