import { type Hook, JSON_TYPE, type Platform } from './platform.js';
import type { Priorities, Standing } from './priorities.js';

export interface FastifyApp {
  addHook(name: 'onRequest', hook: Hook): void;
}

interface Reply {
  code(status: number): Reply;
  header(name: string, value: string): Reply;
  send(body: string): void;
}

/** Fastify runs hooks in the order that they were added, so a late one follows that of `enableCors`. */
export class FastifyPlatform implements Platform {
  readonly installsFirst = false;

  constructor(private readonly app: FastifyApp) {}

  install(hook: Hook): void {
    this.app.addHook('onRequest', hook);
  }

  standingOf(request: object, priorities: Priorities): Standing | undefined {
    const { routeOptions, method } = request as { routeOptions: { url: string }; method: string };
    return priorities.find(routeOptions.url, method);
  }

  refuse(_request: object, reply: object, status: number, json: string): void {
    (reply as Reply).code(status).header('content-type', JSON_TYPE).send(json);
  }
}
