import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { jest } from '@jest/globals';
import { CRASH_SETTINGS } from './support/crash-settings.ts';
import { createDeployment, type Deployment, post } from './support/deployment.ts';
import { findFreePort } from './support/free-port.ts';
import { startJaeger } from './support/jaeger.ts';
import { receiveOtlp, type ZipkinSpan } from './support/otlp-bridge.ts';
import { createDatabase, createVhost } from './support/shared-servers.ts';
import { waitUntil } from './support/wait-until.ts';

jest.setTimeout(300_000);

const STEPS = {
  'linkcard-web': ['accept', 'result queue', 'store'],
  'linkcard-fetcher': ['fetch queue', 'page', 'connect', 'first byte', 'picture'],
  'linkcard-renderer': ['render queue', 'draw'],
};
const ALL_STEPS = Object.entries(STEPS).flatMap(([service, steps]) => steps.map((step) => `${service} ${step}`));
const SETTINGS = { LINKCARD_LEASE_SECONDS: '1000', LINKCARD_AMQP_TIMEOUT_SECONDS: '60', LINKCARD_METRICS_PORT: '0' };

const cleanups: (() => unknown)[] = [];
afterEach(async () => {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
});

function closeAfterTest<T extends { close(): unknown }>(thing: T): T {
  cleanups.push(() => thing.close());
  return thing;
}

async function serve(env: object): Promise<Deployment> {
  const deployment = closeAfterTest(await createDeployment({ ...SETTINGS, ...env }));
  await deployment.start('serve');
  await deployment.waitForWorkers();
  return deployment;
}

async function collect() {
  const spans: ZipkinSpan[] = [];
  const { url } = closeAfterTest(await receiveOtlp((batch) => spans.push(...batch)));
  return { spans, url };
}

test("Jaeger holds one trace for a card across the three services, under the caller's span", async () => {
  const [jaeger, LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL] = await Promise.all([
    startJaeger().then(closeAfterTest),
    createVhost(),
    createDatabase(),
  ]);
  const env = { ...SETTINGS, LINKCARD_AMQP_URL, LINKCARD_DATABASE_URL, OTEL_EXPORTER_OTLP_ENDPOINT: jaeger.otlpUrl };
  const { site, api, startAll, latest } = closeAfterTest(await createDeployment(env));
  await startAll();
  const [traceId, callerSpan] = [randomBytes(16).toString('hex'), randomBytes(8).toString('hex')];
  const url = `${site.newUrls(1)[0]}?token=hush`;
  const response = await post(`${api()}/cards?wait=30`, { url }, { traceparent: `00-${traceId}-${callerSpan}-01` });
  expect(await response.json()).toMatchObject({ status: 'ready', traceId });
  for (const service of Object.values(latest)) await service.stop();

  const trace = await waitUntil('the whole trace', async () => {
    const [found] = (await (await fetch(`${jaeger.url}/api/traces/${traceId}`)).json()).data;
    const steps = found.spans.map((span) => `${found.processes[span.processID].serviceName} ${span.operationName}`);
    expect(steps).toEqual(expect.arrayContaining(ALL_STEPS));
    const ids = new Set(found.spans.map((span) => span.spanID));
    const roots = found.spans.filter((span) => !ids.has(span.references[0]?.spanID));
    expect(roots.map((span) => [span.operationName, span.references[0]?.spanID])).toEqual([['accept', callerSpan]]);
    return found;
  });
  expect(JSON.stringify([trace, Object.values(latest).map((service) => service.output())])).not.toContain('hush');
  expect(JSON.stringify(site.requests)).not.toMatch(new RegExp(`traceparent|${traceId}`));
});

test('in one process, every trace of a burst is whole and names the three services', async () => {
  const { spans, url } = await collect();
  const deployment = await serve({ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/v1/traces` });
  await deployment.acceptNew(200);
  const cards = await deployment.waitForAllCards();
  await waitUntil('the last span', () => spans.filter(({ name }) => name === 'store').length === cards.length);
  await deployment.latest.serve.stop();

  const traces = Map.groupBy(spans, ({ traceId }) => traceId);
  expect([...traces.keys()].sort()).toEqual(cards.map(({ traceId }) => traceId).sort());
  for (const card of cards) {
    const own = traces.get(card.traceId!)!;
    const steps = own.map(({ localEndpoint, name }) => `${localEndpoint.serviceName} ${name}`);
    // A kept-alive socket needs no connecting.
    expect(steps).toEqual(expect.arrayContaining(ALL_STEPS.filter((step) => !step.endsWith('connect'))));
    expect(own.filter(({ parentId }) => !own.some(({ id }) => id === parentId))).toHaveLength(1);
    expect(own.filter(({ name }) => name === 'draw')).toHaveLength(1);
    expect(new Set(own.flatMap(({ tags }) => tags['linkcard.card.id'] ?? []))).toEqual(new Set([card.id]));
    expect(new Set(own.flatMap(({ tags }) => tags['url.full'] ?? []))).toEqual(new Set([new URL(card.url).origin]));
  }
});

test('OTEL_SERVICE_NAME names every span, and a log line carries its trace id', async () => {
  const { spans, url } = await collect();
  const deployment = await serve({
    ...CRASH_SETTINGS,
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_SERVICE_NAME: 'previews',
  });
  await deployment.accept(deployment.site.newUrls(1, 'throws')[0]);
  const [card] = await deployment.waitForAllCards();
  await deployment.latest.serve.stop();
  expect(new Set(spans.map((span) => span.localEndpoint.serviceName))).toEqual(new Set(['previews']));
  expect(spans).toContainEqual(
    expect.objectContaining({ name: 'draw', tags: expect.objectContaining({ error: 'a bug in https://example.com' }) }),
  );
  expect(deployment.latest.serve.logs()).toContainEqual(
    expect.objectContaining({ level: 'error', cardId: card.id, trace_id: card.traceId }),
  );
});

test('logs and spans hold the host and the card id, and no URL path or query', async () => {
  const { spans, url } = await collect();
  const deployment = await serve({ ...CRASH_SETTINGS, OTEL_EXPORTER_OTLP_ENDPOINT: url, LINKCARD_LOG_LEVEL: 'debug' });
  const [healthy, throwing] = ['SECRET', 'SECRET-throws'].map((name) => deployment.site.newUrls(1, name)[0]);
  const { origin } = new URL(healthy);
  const closedOrigin = `http://127.0.0.1:${await findFreePort()}`;
  for (const target of [healthy, throwing, `${origin}/SECRET-missing`, `${closedOrigin}/SECRET`]) {
    await deployment.accept(`${target}?token=SECRET`);
  }
  const cards = await deployment.waitForAllCards();
  await fetch(`${deployment.api()}/render?url=${encodeURIComponent(healthy)}`);
  await fetch(`${deployment.api()}/SECRET?url=${healthy}`);
  await deployment.latest.serve.stop();

  expect(cards.map(({ error }) => error?.code)).toEqual([undefined, 'internal_error', 'http_error', 'unreachable']);
  const outputs = [deployment.latest.serve.output(), JSON.stringify(spans)];
  for (const output of outputs) {
    expect(output).toContain(cards[1].id);
    expect(output).toContain(origin);
  }
  expect([...outputs, JSON.stringify(cards.map(({ error }) => error))].join().match(/.{0,80}SECRET/g)).toBeNull();
});

test('an unresponsive collector affects neither cards nor the drain', async () => {
  let connections = 0;
  const silent = closeAfterTest(createServer((socket) => (connections++, socket.on('error', () => {}).resume())));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  const deployment = await serve({ OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(silent.address() as any).port}` });
  await deployment.acceptNew(1);
  await waitUntil('an export', () => connections);
  await deployment.acceptNew(5);
  await deployment.expectAllReady();
  expect(await deployment.latest.serve.stop()).toBe(0);
});

test('without an endpoint the tracing SDK is not loaded, and cards have no trace', async () => {
  const hook = `import { registerHooks } from 'node:module';
    registerHooks({ load(url, context, next) {
      const loaded = next(url, context);
      for (const [name] of String(loaded.source).matchAll(/function start(Tracing|Metrics)\\b/g)) console.error(name);
      return loaded;
    } });`;
  const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(hook)}`;
  const deployment = await serve({ NODE_OPTIONS, LINKCARD_METRICS_PORT: '0' });
  await deployment.acceptNew(1);
  expect(await deployment.waitForAllCards()).toMatchObject([{ status: 'ready', traceId: null }]);
  const loaded = new Set(deployment.latest.serve.output().match(/(?<=^function )\w+/gm));
  expect(loaded).toEqual(new Set(['startMetrics']));
});

test('the metrics count what happened, on their own port, with no label for a URL', async () => {
  const deployment = await serve({});
  const { metricsUrl, url } = deployment.latest.serve;
  const scrape = async () => (await (await fetch(metricsUrl!)).text()).split('\n');
  await deployment.putInFlight(3);
  await waitUntil('the backlog', async () => (await scrape()).includes('linkcard_backlog{state="leased"} 3'));
  expect(await scrape()).toContain('linkcard_worker_in_flight{stage="fetch"} 3');
  deployment.site.release();
  await deployment.accept(new URL('/missing', deployment.site.newUrls(1)[0]).href);
  await deployment.waitForAllCards();
  const lines = await waitUntil('a quiet service', async () => {
    const now = await scrape();
    expect(now).toEqual(
      expect.arrayContaining([
        'linkcard_cards_total{outcome="ready"} 3',
        'linkcard_cards_total{outcome="http_error"} 1',
        'linkcard_card_duration_seconds_count{lane="live"} 4',
        'linkcard_queue_wait_seconds_count{stage="fetch",lane="live"} 4',
        'linkcard_queue_wait_seconds_bucket{stage="render",lane="live",le="+Inf"} 3',
        'linkcard_stage_duration_seconds_count{stage="picture"} 3',
        'linkcard_stage_duration_seconds_count{stage="draw"} 3',
        'linkcard_worker_jobs_total{stage="fetch",outcome="failed"} 1',
        'linkcard_worker_in_flight{stage="fetch"} 0',
        'linkcard_backlog{state="leased"} 0',
        expect.stringMatching(/^linkcard_event_loop_delay_seconds \d/),
      ]),
    );
    return now;
  });
  expect(lines.join()).not.toContain('127.0.0.1');
  expect((await fetch(`${url}/metrics`)).status).toBe(404);
});
