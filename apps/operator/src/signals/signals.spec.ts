import * as fc from 'fast-check';
import { getTotalCount, mergeHistograms, getQuantile } from './histogram.ts';
import { getP99Seconds } from './aggregates.ts';
import { parseStoreMetrics, parseWebMetrics, parseWorkerMetrics } from './pod-metrics.ts';
import { EMPTY_HISTORY, addObservation } from './samples.ts';

const BOUNDS = [0.1, 0.5, 1, 5, Infinity];
const findBucketBound = (wait: number) => BOUNDS.find((bound) => wait <= bound)!;
const createHistogram = (waits: number[]) =>
  new Map(BOUNDS.map((bound) => [bound, waits.filter((wait) => findBucketBound(wait) === bound).length]));
const repeatWait = (count: number, wait: number) => Array<number>(count).fill(wait);

/** The metrics text of a fetcher that has recorded these live `waits` since it started. */
function formatMetricsText(waits: number[], extraLines = '') {
  const buckets = BOUNDS.map((bound) => {
    const labels = `stage="fetch",lane="live",le="${bound === Infinity ? '+Inf' : bound}"`;
    return `linkcard_queue_wait_seconds_bucket{${labels}} ${waits.filter((wait) => wait <= bound).length}`;
  });
  return [
    '# TYPE linkcard_worker_capacity gauge',
    'linkcard_worker_capacity{stage="fetch"} 100',
    ...buckets,
    extraLines,
  ].join('\n');
}

/** One step per second. Each maps pod UIDs to their recorded waits, or to null for a failed scrape. */
function createSamples(...steps: Record<string, number[] | null>[]) {
  const empty = { live: 0, bulk: 0 };
  return steps.reduce((history, step, second) => {
    const pods = new Map(
      Object.entries(step).map(([uid, waits]) => [uid, waits && parseWorkerMetrics(formatMetricsText(waits), 'fetch')]),
    );
    return addObservation(history, {
      stage: 'fetch',
      atMs: 1000 * second,
      broker: { fetch: empty, render: empty },
      pods,
      store: null,
    });
  }, EMPTY_HISTORY).samples;
}

test('the quantile of merged histograms is in the bucket of the exact quantile', () => {
  const waits = fc.array(fc.double({ min: 0.001, max: 5, noNaN: true }), { minLength: 1, maxLength: 150, size: 'max' });
  const property = fc.property(fc.array(waits, { minLength: 1, maxLength: 5 }), (pods) => {
    const all = pods.flat().sort((a, b) => a - b);
    const merged = mergeHistograms(pods.map(createHistogram));
    expect(getTotalCount(merged)).toBe(all.length);
    expect(findBucketBound(getQuantile(merged, 0.99) - 1e-9)).toBe(
      findBucketBound(all[Math.ceil(0.99 * all.length) - 1]),
    );
  });
  fc.assert(property, { seed: 6 });
});

test('waits above the last bound count as that bound, and an empty histogram gives zero', () => {
  expect([getQuantile(createHistogram([90]), 0.99), getQuantile(createHistogram([]), 0.99)]).toEqual([5, 0]);
});

test('the p99 weights pods by their job count', () => {
  expect(getP99Seconds(createSamples({ a: [], b: [] }, { a: repeatWait(1000, 0.05), b: [4] }))).toBeLessThan(0.1);
});

test('counts from before the first scrape or outside the window are excluded', () => {
  const old = repeatWait(50, 4);
  expect(getP99Seconds(createSamples({ a: old }, { a: [...old, 0.05] }))).toBeLessThan(0.1);
  expect(getP99Seconds(createSamples({ a: [] }, ...Array(15).fill({ a: old })))).toBeGreaterThan(1);
  expect(getP99Seconds(createSamples({ a: [] }, ...Array(16).fill({ a: old })))).toBe(0);
});

test('a counter reset is detected even if the new total is higher', () => {
  const samples = createSamples({ a: [] }, { a: repeatWait(5, 0.05) }, { a: repeatWait(8, 4) });
  expect(samples.map(({ started }) => started.live)).toEqual([0, 5, 8]);
  expect(getP99Seconds(samples)).toBeGreaterThan(1);
});

test('a failed scrape is reported as missing, and the next one only sets a baseline', () => {
  const samples = createSamples({ a: [], b: [] }, { a: null, b: [] }, { a: repeatWait(900, 0.05), b: [] });
  expect(samples[1].missing).toEqual(['1 of 2 pods', 'web']);
  expect(samples[2].started.live).toBe(0);
});

test('a pod without a baseline does not count as busy, which would lower the measured rate', () => {
  const samples = createSamples({ a: [] }, { a: [], b: [] }, { a: [], b: [] });
  expect(samples.map(({ scrapedPods }) => scrapedPods)).toEqual([0, 1, 2]);
});

test("web's request durations are read as live waits", () => {
  const text = `linkcard_event_loop_utilization 0.4
linkcard_request_duration_seconds_bucket{le="0.1"} 7
linkcard_request_duration_seconds_bucket{le="+Inf"} 9`;
  const { utilization, counters } = parseWebMetrics(text)!;
  expect([utilization, ...counters.liveWaits]).toEqual([0.4, [0.1, 7], [Infinity, 2]]);
  expect(parseWebMetrics('<html>')).toBeNull();
});

test('stalled fetches do not count as utilization, and host waits are counted separately', () => {
  const gauges = `linkcard_worker_in_flight{stage="fetch"} 100
linkcard_worker_stalled{stage="fetch"} 80
linkcard_event_loop_utilization 0.1
linkcard_worker_waiting{stage="fetch",lane="live",reason="host"} 7
linkcard_worker_waiting{reason="capacity",lane="live",stage="fetch"} 2 1700000000000
linkcard_worker_waiting{stage="render",lane="live",reason="capacity"} 50
linkcard_worker_oldest_wait_seconds{stage="fetch",lane="live"} NaN`;
  expect(parseWorkerMetrics(formatMetricsText([], gauges), 'fetch')).toMatchObject({
    utilization: 0.2,
    waiting: { live: 2, host: 7, bulk: 0 },
    oldestLiveWaitSeconds: 0,
  });
});

test("text without the stage's metrics parses to null", () => {
  expect([
    parseWorkerMetrics(formatMetricsText([]), 'render'),
    parseWorkerMetrics('<html>', 'fetch'),
    parseStoreMetrics(formatMetricsText([])),
  ]).toEqual([null, null, null]);
});

test("the browse stage's depth excludes the fetch queues and the jobs in the database", () => {
  const queue = { live: 500, bulk: 500 };
  const broker = { fetch: queue, browse: { live: 2, bulk: 3 }, render: queue };
  const observation = { stage: 'browse', broker, pods: new Map(), store: { due: 900 } } as any;
  const { samples } = [0, 1000].reduce(
    (history, atMs) => addObservation(history, { ...observation, atMs }),
    EMPTY_HISTORY,
  );
  expect(samples.at(-1)!.depth).toEqual({ live: 2, bulk: 3 });
});
