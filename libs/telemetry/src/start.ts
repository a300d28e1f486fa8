import type { Environment } from '#config';
import { log } from './log.ts';
import type { MetricsEndpoints } from './metrics-sdk.ts';
import { readTelemetrySettings } from './settings.ts';
import type { AppName } from './tracing.ts';

export interface Telemetry {
  /** Null when metrics are off. */
  metrics: (MetricsEndpoints & { port: number }) | null;
  /** Exports the buffered spans. Never rejects, and times out if the collector is unresponsive. */
  flush(): Promise<void>;
}

/** Call once, before the apps start. What is not configured is never loaded. */
export async function startTelemetry({ app, env }: { app: AppName; env: Environment }): Promise<Telemetry> {
  const { logLevel, tracing, metricsPort: port } = readTelemetrySettings(env);
  log.level = logLevel;
  log.setBindings({ service: app });
  return {
    metrics: port === undefined ? null : { port, ...(await import('./metrics-sdk.ts')).startMetrics() },
    flush: tracing ? (await import('./tracing-sdk.ts')).startTracing(app) : () => Promise.resolve(),
  };
}
