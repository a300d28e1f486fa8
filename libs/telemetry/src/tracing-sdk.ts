import { diag, DiagLogLevel, propagation, type Span, trace } from '@opentelemetry/api';
import { defaultResource, envDetector, type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import { NodeSDK } from '@opentelemetry/sdk-node';
import { withTimeout } from '#async';
import { version } from '#config';
import { log } from './log.ts';
import { type AppName, useTracing } from './tracing.ts';

/** The SDK reads these from the environment only. Its default queue of 2,048 would drop spans in a burst. */
const SDK_DEFAULTS = {
  OTEL_BSP_MAX_QUEUE_SIZE: '16384',
  OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '256',
  OTEL_BSP_SCHEDULE_DELAY: '1000',
};
const WARNING_INTERVAL_MS = 60_000;
const FLUSH_TIMEOUT_MS = 2000;

/** The SDK is silent by default, which would hide a wrong endpoint. */
function logSdkErrors(): void {
  let warnedAt = 0;
  const warn = (reason: string) => {
    if (Date.now() < warnedAt + WARNING_INTERVAL_MS) return;
    warnedAt = Date.now();
    log.warn(`traces may be lost: ${/"message":"([^"]+)"/.exec(reason)?.[1] ?? reason.slice(0, 200)}`);
  };
  const ignore = () => {};
  diag.setLogger({ error: warn, warn, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN);
}

const createServiceResource = (app: AppName) =>
  resourceFromAttributes({ 'service.name': `linkcard-${app}`, 'service.version': version });

/** Returns the function that flushes the buffered spans. */
export function startTracing(mainApp: AppName): () => Promise<void> {
  for (const [name, value] of Object.entries(SDK_DEFAULTS)) process.env[name] ||= value;
  if (!process.env.OTEL_LOG_LEVEL) logSdkErrors();
  // Leases and callers use W3C trace context, whatever else is configured.
  process.env.OTEL_PROPAGATORS = 'tracecontext';
  const sdk = new NodeSDK({
    resource: defaultResource().merge(createServiceResource(mainApp)),
    metricReaders: [],
    logRecordProcessors: [],
  });
  sdk.start();

  const tracer = trace.getTracer('linkcard', version);
  const resources: Partial<Record<AppName, Resource>> = {};
  const hasConfiguredName = envDetector.detect().attributes?.['service.name'] !== undefined;
  /** The SDK supports one service name per process. OTEL_SERVICE_NAME, if set, stays on every span. */
  function setServiceName(span: Span & { resource?: Resource }, app: AppName): void {
    if (hasConfiguredName || !span.resource) return;
    span.resource = resources[app] ??= span.resource.merge(createServiceResource(app));
  }

  useTracing({
    startSpan(name, options, parent, app = mainApp) {
      const span = tracer.startSpan(name, options, parent);
      if (app !== mainApp) setServiceName(span, app);
      return span;
    },
    continueFrom: (parent, traceparent) => propagation.extract(parent, { traceparent }),
  });
  const shutDown = () => sdk.shutdown().catch((err: unknown) => log.warn({ err }, 'the last traces were not sent'));
  return () => withTimeout(FLUSH_TIMEOUT_MS, shutDown(), undefined);
}
