import type { ExecutionContext } from '@nestjs/common';
import { SSE_METADATA } from '@nestjs/common/constants.js';
import { declarationOf } from '../../compat/route-paths.js';
import type { Transport } from '../transport.js';
import { headerWriterOf, watchResponse } from './response.js';

const requestOf = (context: ExecutionContext): object => context.getArgByIndex(0);

export const httpTransport: Transport = {
  type: 'http',
  hasResponse: true,
  namesOf(candidate, config) {
    const declaration = declarationOf(candidate, config);
    if (declaration === undefined) return [];
    const { method, paths, conditions } = declaration;
    return paths.map((path) => `${method} ${path}${conditions.length > 0 ? ` (${conditions.join(', ')})` : ''}`);
  },
  requestOf,
  httpRequestOf: requestOf,
  isBodyPending(request) {
    const { body, headers } = request as { body: unknown; headers: Record<string, string | undefined> };
    return body === undefined && /^multipart\//i.test(headers['content-type'] ?? '');
  },
  isEndless: (context) => Reflect.hasMetadata(SSE_METADATA, context.getHandler()),
  // By then a quick handler has been answered, and its response needs no listeners.
  watch: (context, listener) => process.nextTick(watchResponse, context.getArgByIndex(1), listener),
  headerWriterOf: (context) => headerWriterOf(context.getArgByIndex(1)),
};
