import type { AbstractHttpAdapter, ApplicationConfig } from '@nestjs/core';
import type { Priority } from '../../../algorithms/overload/pacer.js';
import { PRIORITIES, SKIP } from '../route.decorators.js';
import type { Route } from '../routes.js';
import { declarationOf } from './paths.js';

export type Standing = Priority | typeof SKIP;

const STANDINGS: readonly Standing[] = [...PRIORITIES, SKIP];

/** Each route's standing in the system stage, by the path that the adapter's router has for it. */
export class Priorities {
  /** The paths with a route that is not 'normal'. While there is none, no request needs to be matched. */
  readonly special = new Set<string>();
  private readonly byPath = new Map<string, Map<string, Standing>>();

  constructor(routes: readonly Route[], config: ApplicationConfig, adapter: AbstractHttpAdapter) {
    if (routes.every(({ priority }) => priority === 'normal')) return;
    for (const { handler, priority } of routes) {
      const declaration = handler.transport.type === 'http' ? declarationOf(handler, config) : undefined;
      for (const path of declaration?.paths ?? []) {
        this.add(adapter.normalizePath(path), declaration!.method, priority ?? SKIP);
      }
    }
  }

  find(path: string, method: string): Standing | undefined {
    const byMethod = this.byPath.get(path);
    return byMethod?.get(method) ?? (method === 'HEAD' ? byMethod?.get('GET') : undefined) ?? byMethod?.get('ALL');
  }

  /** Handlers that differ only by host or version cannot be told apart this early, so the safest standing holds. */
  private add(path: string, method: string, standing: Standing): void {
    const byMethod = this.byPath.get(path) ?? new Map<string, Standing>();
    this.byPath.set(path, byMethod);
    if (STANDINGS.indexOf(standing) >= STANDINGS.indexOf(byMethod.get(method) ?? 'low')) byMethod.set(method, standing);
    if (standing !== 'normal') this.special.add(path);
  }
}
