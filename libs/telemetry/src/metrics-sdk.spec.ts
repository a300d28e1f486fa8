import { metrics, observeGauge } from './metrics.ts';
import { startMetrics } from './metrics-sdk.ts';

const { handler } = startMetrics();
const scrape = () => new Promise<string>((end) => handler({} as any, { writeHead: () => ({ end }) } as any));

test('a gauge that stops reporting is absent, and counts go on', async () => {
  let known = true;
  const stop = observeGauge('linkcard_backlog', (report) => void (known && report(5, { state: 'due' })));
  metrics.cards.add(2, { outcome: 'ready' });
  for (const text of [await scrape(), ...(await Promise.all([scrape(), scrape()]))]) {
    expect(text).toContain('# TYPE linkcard_backlog gauge\nlinkcard_backlog{state="due"} 5\n');
  }
  known = false;
  metrics.cards.add(1, { outcome: 'ready' });
  const text = await scrape();
  expect(text).not.toContain('linkcard_backlog{');
  expect(text).toContain('linkcard_cards_total{outcome="ready"} 3\n');
  stop();
});

test('gauges that fail or hang leave the rest readable', async () => {
  const stops = [
    observeGauge('linkcard_worker_stalled', () => Promise.reject(new Error('away'))),
    observeGauge('linkcard_worker_waiting', () => new Promise(() => {})),
  ];
  metrics.queueWait.record(0.12, { stage: 'fetch', lane: 'live' });
  const text = await scrape();
  expect(text).toContain('linkcard_queue_wait_seconds_bucket{stage="fetch",lane="live",le="0.1"} 0\n');
  expect(text).toContain('linkcard_queue_wait_seconds_bucket{stage="fetch",lane="live",le="0.15"} 1\n');
  for (const stop of stops) stop();
});
