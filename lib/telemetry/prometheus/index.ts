export { SentinelPrometheusModule, type SentinelPrometheusOptions } from './prometheus.module.js';
export { PROMETHEUS_CONTENT_TYPE, prometheusText } from './text.js';
