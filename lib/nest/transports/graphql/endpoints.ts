import type { ApplicationConfig, ModulesContainer } from '@nestjs/core';
import { codedBodyOf, isSentinelError, type SentinelError } from '../public-error.js';

const WORDS_REFUSALS = Symbol.for('nestjs-sentinel.words-refusals');

interface FormattedError {
  message: string;
  locations?: unknown;
  path?: unknown;
  extensions?: object;
}

type Resolver = (...args: unknown[]) => unknown;

interface SchemaHost {
  schema: { getQueryType(): { getFields(): Record<string, { resolve?: Resolver } | undefined> } | undefined };
}

interface GraphqlOptions {
  path?: string;
  useGlobalPrefix?: boolean;
  driver?: { name: string };
  formatError?: ((formatted: FormattedError, error: unknown) => FormattedError) & { [WORDS_REFUSALS]?: true };
}

export function graphqlErrorOf(error: SentinelError): FormattedError {
  const { message, ...extensions } = codedBodyOf(error);
  return { message, extensions };
}

/**
 * `formatError` is the one place that sees the errors of all resolvers, with or without enhancers. The extensions are
 * replaced, because Apollo adds the stack outside production, and that names the rule.
 */
function wordRefusals(options: GraphqlOptions): void {
  const { formatError } = options;
  if (formatError?.[WORDS_REFUSALS]) return;
  const word = (formatted: FormattedError, error: unknown): FormattedError => {
    const cause = (error as { originalError?: unknown } | undefined)?.originalError ?? error;
    const { locations, path } = formatted;
    const worded = isSentinelError(cause) ? { ...graphqlErrorOf(cause), locations, path } : formatted;
    return formatError === undefined ? worded : formatError(worded, error);
  };
  options.formatError = Object.assign(word, { [WORDS_REFUSALS]: true as const });
}

/** The app's GraphQL servers. To be made before `GraphQLModule` starts them. */
export class GraphqlEndpoints {
  private readonly paths = new Set<string>();
  private readonly subgraphs: SchemaHost[] = [];

  /** @param needQuery Whether some root field is skipped or has a priority. */
  constructor(
    modules: ModulesContainer,
    config: ApplicationConfig,
    private readonly needQuery: boolean,
  ) {
    for (const { providers } of modules.values()) {
      const options = providers.get('GqlModuleOptions')?.instance as GraphqlOptions | undefined;
      if (!options) continue;
      wordRefusals(options);
      const host = [...providers.values()].find(({ name }) => name === 'GraphQLSchemaHost')?.instance;
      if (host && /Federation/.test(options.driver?.name ?? '')) this.subgraphs.push(host as SchemaHost);
      const path = `/${options.useGlobalPrefix ? config.getGlobalPrefix() : ''}/${options.path ?? 'graphql'}`;
      this.paths.add(path.replace(/\/+/g, '/').replace(/(?<=.)\/$/, ''));
    }
  }

  get hasSubgraphs(): boolean {
    return this.subgraphs.length > 0;
  }

  /** Federation's `_entities` is a root field that no resolver of the app's stands for. The schema must be built. */
  wrapEntities(wrap: (resolve: Resolver) => Resolver): void {
    for (const { schema } of this.subgraphs) {
      const field = schema.getQueryType()?.getFields()._entities;
      if (field?.resolve) field.resolve = wrap(field.resolve);
    }
  }

  /** Whether the system stage has to wait for the query. */
  awaitQuery(request: object): boolean {
    return this.needQuery && this.serve(request);
  }

  serve(request: object): boolean {
    // Express cuts the path of a mounted middleware from `url`.
    const { originalUrl, url } = request as { originalUrl?: string; url: string };
    return this.paths.size > 0 && this.paths.has((originalUrl ?? url).split('?', 1)[0]);
  }
}
