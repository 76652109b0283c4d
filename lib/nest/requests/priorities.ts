import type { AbstractHttpAdapter, ApplicationConfig } from '@nestjs/core';
import { declarationOf } from '../compat/route-paths.js';
import type { PriorityTable, RoutePriority } from '../transports/http/platform.js';
import { PRIORITIES, SKIP } from './route-options.js';
import type { HandlerRoute } from './routes.js';

const SAFEST_LAST: readonly RoutePriority[] = [...PRIORITIES, SKIP];

export class Priorities implements PriorityTable {
  readonly special = new Set<string>();
  private readonly byPath = new Map<string, Map<string, RoutePriority>>();

  constructor(routes: readonly HandlerRoute[], config: ApplicationConfig, adapter: AbstractHttpAdapter) {
    if (routes.every(({ priority }) => priority === 'normal')) return;
    for (const { handler, priority } of routes) {
      const declaration = handler.transport.type === 'http' ? declarationOf(handler, config) : undefined;
      for (const path of declaration?.paths ?? []) {
        this.add(adapter.normalizePath(path), declaration!.method, priority ?? SKIP);
      }
    }
  }

  find(path: string, method: string): RoutePriority | undefined {
    const byMethod = this.byPath.get(path);
    return byMethod?.get(method) ?? (method === 'HEAD' ? byMethod?.get('GET') : undefined) ?? byMethod?.get('ALL');
  }

  /** Handlers that differ only by host or version cannot be told apart this early, so the safest priority holds. */
  private add(path: string, method: string, priority: RoutePriority): void {
    const byMethod = this.byPath.get(path) ?? new Map<string, RoutePriority>();
    this.byPath.set(path, byMethod);
    if (SAFEST_LAST.indexOf(priority) >= SAFEST_LAST.indexOf(byMethod.get(method) ?? 'low'))
      byMethod.set(method, priority);
    if (priority !== 'normal') this.special.add(path);
  }
}
