export { instrumentSentinel, type SentinelOtelOptions } from './instrument.js';
export { SentinelOtelModule } from './otel.module.js';
