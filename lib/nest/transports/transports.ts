import { graphqlTransport } from './graphql/transport.js';
import { httpTransport } from './http/transport.js';
import { grpcTransport, rawGrpcTransport } from './microservices/grpc.js';
import { microserviceTransport } from './microservices/transport.js';
import type { Transport } from './transport.js';
import { websocketTransport } from './websockets/transport.js';

/** One line a transport. */
export const TRANSPORTS: readonly Transport[] = [
  httpTransport,
  graphqlTransport,
  websocketTransport,
  microserviceTransport,
  grpcTransport,
  rawGrpcTransport,
];

/** Those whose handlers Nest may bind, and call, before the app has started. */
export const MESSAGING = TRANSPORTS.filter(({ prepare }) => prepare !== undefined);
