export * from './event-loop.ts';
export * from './log.ts';
export * from './metrics.ts';
export { redactUrl } from './redact-url.ts';
export * from './start.ts';
export { addThreadMetrics } from './thread-metrics.ts';
export * from './tracing.ts';
