import type { Candidate } from '../../compat/route-paths.js';
import { requestOn } from '../message-request.js';
import type { Transport } from '../transport.js';

const ROOT_TYPES: readonly unknown[] = ['Query', 'Mutation', 'Subscription'];
const MISTAKES: readonly unknown[] = ['BAD_USER_INPUT', 'BAD_REQUEST', 'UNAUTHENTICATED', 'FORBIDDEN', 'NOT_FOUND'];

interface Request {
  ip?: string;
  user?: unknown;
  headers?: { upgrade?: string };
  socket?: { remoteAddress?: string };
  /** Over graphql-ws, `req` is the connection, which holds the request that opened it. */
  extra?: { request?: Request; user?: unknown };
}

type ResolverArgs = [root: unknown, args: unknown, context: { req?: Request; user?: unknown } | undefined];

const openerOf = ([, , context]: ResolverArgs): Request | undefined => context?.req?.extra?.request ?? context?.req;

const FIELDS = {
  body: ([, args]: ResolverArgs) => args,
  user: ([, , context]: ResolverArgs) => context?.req?.user ?? context?.user ?? context?.req?.extra?.user,
  ip: (args: ResolverArgs) => openerOf(args)?.ip ?? openerOf(args)?.socket?.remoteAddress,
  headers: (args: ResolverArgs) => openerOf(args)?.headers,
};

/** As @nestjs/graphql reads its own metadata. */
function rootFieldOf({ type, key, method, isController }: Candidate): string[] {
  if (isController) return [];
  const owner = Reflect.getMetadata('graphql:resolver_type', method) ? method : type;
  const parent: unknown = Reflect.getMetadata('graphql:resolver_type', owner);
  if (!ROOT_TYPES.includes(parent)) return [];
  if (Reflect.getMetadata('graphql:resolver_type_reference', owner)) return [];
  return [`${parent}.${Reflect.getMetadata('graphql:resolver_name', method) || key}`];
}

export const graphqlTransport: Transport = {
  type: 'graphql',
  namesOf: rootFieldOf,
  requestOf(context) {
    const args = context.getArgs<ResolverArgs>();
    return requestOn(args[2]?.req, FIELDS, args);
  },
  httpRequestOf(context) {
    const request = context.getArgs<ResolverArgs>()[2]?.req;
    return request?.socket !== undefined && request.headers?.upgrade === undefined ? request : undefined;
  },
  isMistake: (error) => MISTAKES.includes((error as { extensions?: { code?: unknown } } | undefined)?.extensions?.code),
};
