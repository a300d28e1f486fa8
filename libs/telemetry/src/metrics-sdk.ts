import type { RequestListener } from 'node:http';
import { isMainThread, type MessagePort } from 'node:worker_threads';
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import { emptyResource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  InstrumentType,
  MeterProvider,
  type MetricData,
  MetricReader,
} from '@opentelemetry/sdk-metrics';
import { getEventLoopDelayMs } from './event-loop.ts';
import { log } from './log.ts';
import { observeGauge, useMeter } from './metrics.ts';
import { collectThreadMetrics, serveThreadMetrics } from './thread-metrics.ts';

/** A gauge that queries a stalled database is omitted, so that it does not block the scrape. */
const GAUGE_TIMEOUT_MS = 1000;
const UTILIZATION_PERIOD_MS = 2000;

/** The default exporter repeats a gauge's last value forever. Here a gauge that reports nothing is absent. */
class ScrapeReader extends MetricReader {
  constructor() {
    super({
      aggregationTemporalitySelector: (type) =>
        type === InstrumentType.OBSERVABLE_GAUGE ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE,
    });
  }

  protected async onForceFlush(): Promise<void> {}
  protected async onShutdown(): Promise<void> {}
}

function observeEventLoop(): void {
  let previous = performance.eventLoopUtilization();
  let utilization = 0;
  setInterval(() => {
    ({ utilization } = performance.eventLoopUtilization(previous));
    previous = performance.eventLoopUtilization();
  }, UTILIZATION_PERIOD_MS).unref();
  getEventLoopDelayMs();
  observeGauge('linkcard_event_loop_utilization', (report) => report(utilization));
  observeGauge('linkcard_event_loop_delay_seconds', (report) => report(getEventLoopDelayMs() / 1000));
}

/** The Prometheus format lists each metric once, with all of its series. */
function mergeByName(metrics: MetricData[]): MetricData[] {
  return [...Map.groupBy(metrics, ({ descriptor }) => descriptor.name).values()].map(
    (parts) => ({ ...parts[0], dataPoints: parts.flatMap<unknown>(({ dataPoints }) => dataPoints) }) as MetricData,
  );
}

export interface MetricsEndpoints {
  /** Responds to a Prometheus scrape. */
  handler: RequestListener;
  /** In a worker thread, reports to the main thread's `addThreadMetrics` instead. */
  serveParent(port: MessagePort): void;
}

/** Independent of the tracing SDK, so that `OTEL_SDK_DISABLED` keeps the metrics that the operator reads. */
export function startMetrics(): MetricsEndpoints {
  const reader = new ScrapeReader();
  useMeter(new MeterProvider({ readers: [reader] }).getMeter('linkcard'));
  if (isMainThread) observeEventLoop();
  const [withoutTargetInfo, withoutScopeInfo] = [true, true];
  const serializer = new PrometheusSerializer('', false, undefined, withoutTargetInfo, withoutScopeInfo);

  async function collect(): Promise<MetricData[]> {
    const { resourceMetrics, errors } = await reader.collect({ timeoutMillis: GAUGE_TIMEOUT_MS });
    for (const err of errors) log.debug({ err }, 'a gauge could not be read');
    return resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics);
  }

  async function scrape(): Promise<string> {
    const metrics = mergeByName((await Promise.all([collect(), collectThreadMetrics(GAUGE_TIMEOUT_MS)])).flat());
    return serializer.serialize({
      resource: emptyResource(),
      scopeMetrics: [{ scope: { name: 'linkcard' }, metrics }],
    });
  }

  // Concurrent collections would consume each other's gauge values.
  let scraping: Promise<string> | undefined;
  const handler: RequestListener = (_, response) => {
    (scraping ??= scrape().finally(() => (scraping = undefined))).then(
      (text) => response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text),
      (err: unknown) => {
        log.error({ err }, 'the metrics could not be collected');
        response.writeHead(500).end();
      },
    );
  };
  return { handler, serveParent: (port) => serveThreadMetrics(port, collect) };
}
