import { type Hook, JSON_TYPE, type Platform, type PriorityTable, type RoutePriority } from './platform.js';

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

  installForUnknownUrls(hook: Hook): void {
    this.install((request, reply, next) =>
      (request as { is404: boolean }).is404 ? hook(request, reply, next) : next(),
    );
  }

  priorityOf(request: object, priorities: PriorityTable): RoutePriority | undefined {
    const { routeOptions, method } = request as { routeOptions: { url: string }; method: string };
    return priorities.find(routeOptions.url, method);
  }

  refuse(_request: object, reply: object, status: number, json: string): void {
    (reply as Reply).code(status).header('content-type', JSON_TYPE).send(json);
  }
}
