import { isRecord } from '../../../kernel/util/options.js';
import type { Candidate } from '../../compat/route-paths.js';

const EVENT_HANDLER = 2;

export interface GrpcPattern {
  service: string;
  rpc: string;
  streaming: 'no_stream' | 'rx_stream' | 'pt_stream';
}

export function patternsOf({ method, isController }: Candidate): unknown[] {
  return (isController && Reflect.getMetadata('microservices:pattern', method)) || [];
}

export function isGrpcPattern(pattern: unknown): pattern is GrpcPattern {
  return isRecord(pattern) && 'service' in pattern && 'rpc' in pattern && 'streaming' in pattern;
}

function sortKeys(_key: string, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

export function isEventHandler({ method }: Candidate): boolean {
  return Reflect.getMetadata('microservices:handler_type', method) === EVENT_HANDLER;
}

export function messageNamesOf(candidate: Candidate): string[] {
  return patternsOf(candidate)
    .filter((pattern) => !isGrpcPattern(pattern))
    .map((pattern) => (isRecord(pattern) && !(pattern instanceof RegExp) ? JSON.stringify(pattern, sortKeys) : pattern))
    .map((text) => `${isEventHandler(candidate) ? 'EVENT' : 'MESSAGE'} ${text}`);
}
