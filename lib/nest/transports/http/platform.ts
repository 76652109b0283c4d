import type { Priority } from '../../../algorithms/overload/pacer.js';
import type { AdapterResponse } from './response.js';

export type Hook = (request: object, response: AdapterResponse, next: () => void) => void;

/** `'skip'` if the system rules pass the route over. */
export type RoutePriority = Priority | 'skip';

/** Each route's priority, by the path that the adapter's router has for it. */
export interface PriorityTable {
  /** The paths with a route that is not 'normal'. While there is none, no request needs to be matched. */
  readonly special: ReadonlySet<string>;
  find(path: string, method: string): RoutePriority | undefined;
}

/** What the system stage needs of Express or Fastify. */
export interface Platform {
  /** Whether `install` must come before Nest adds its body parsers, and not once the app is set up. */
  readonly installsFirst: boolean;
  install(hook: Hook): void;
  /** For the requests that no route takes. */
  installForUnknownUrls(hook: Hook): void;
  priorityOf(request: object, priorities: PriorityTable): RoutePriority | undefined;
  /** Answers with the headers of `enableCors`. */
  refuse(request: object, response: AdapterResponse, status: number, json: string): void;
}

export const JSON_TYPE = 'application/json; charset=utf-8';
