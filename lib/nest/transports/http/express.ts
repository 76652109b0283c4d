import type { IncomingMessage } from 'node:http';
import type { AbstractHttpAdapter } from '@nestjs/core';
import { beforeNotFoundHandler } from '../../compat/adapters.js';
import { type Hook, JSON_TYPE, type Platform, type PriorityTable, type RoutePriority } from './platform.js';
import type { AdapterResponse } from './response.js';

interface Layer {
  name: string;
  /** Whether it is middleware for every path. */
  slash: boolean;
  route?: { path: string };
  handle: Hook;
  match(path: string): boolean;
}

export interface ExpressApp {
  router: { stack: Layer[] };
  use(hook: Hook): void;
}

/** Express finds a route only after its middleware, so the app's own layers are asked ahead of their turn. */
export class ExpressPlatform implements Platform {
  readonly installsFirst = true;
  private special: Layer[] | undefined = undefined;
  private cors: Layer | null | undefined = undefined;

  private readonly app: ExpressApp;

  constructor(private readonly adapter: AbstractHttpAdapter) {
    this.app = adapter.getInstance();
  }

  installForUnknownUrls(hook: Hook): void {
    beforeNotFoundHandler(this.adapter, () => this.app.use(hook));
  }

  install(hook: Hook): void {
    this.app.use(hook);
  }

  priorityOf(request: object, priorities: PriorityTable): RoutePriority | undefined {
    const { path, method } = request as IncomingMessage & { path: string; method: string };
    const { stack } = this.app.router;
    this.special ??= stack.filter(({ route }) => route !== undefined && priorities.special.has(route.path));
    const priorityIn = (layer: Layer): RoutePriority | undefined =>
      layer.route && priorities.find(layer.route.path, method);
    const answers = (layer: Layer): boolean => priorityIn(layer) !== undefined && layer.match(path);
    try {
      // An earlier route may take the request from a special one.
      return this.special.some(answers) ? priorityIn(stack.find(answers)!) : undefined;
    } catch {
      // The path is badly encoded, and Express will answer 400.
      return undefined;
    }
  }

  refuse(request: object, response: AdapterResponse, status: number, json: string): void {
    const send = (): void => {
      response.writeHead(status, { 'Content-Type': JSON_TYPE, 'Content-Length': json.length }).end(json);
    };
    if (this.cors === undefined) {
      this.cors = this.app.router.stack.find(({ name, slash }) => slash && name === 'corsMiddleware') ?? null;
    }
    if (this.cors === null) send();
    else this.cors.handle(request, response, send);
  }
}
