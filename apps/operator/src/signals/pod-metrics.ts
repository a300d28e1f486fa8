import type { Lane, Stage } from '#contracts';
import { getTotalCount, type Histogram, sumBy } from './histogram.ts';

/** Monotonic counters, which reset when the process restarts. */
export interface WorkerCounters {
  liveWaits: Histogram;
  bulkStarted: number;
  done: number;
  failed: number;
  preempted: number;
  /** Jobs returned to web without being started. */
  deferred: number;
}

/** One scrape of a worker. */
export interface WorkerMetrics {
  counters: WorkerCounters;
  /** The greater of event loop and concurrency utilization, from 0 to 1. Stalled fetches are preemptible and excluded. */
  utilization: number;
  /** Jobs that have started and not ended. */
  inFlightCount: number;
  waiting: Record<Lane | 'host' | 'rendererLive' | 'rendererBulk', number>;
  oldestLiveWaitSeconds: number;
}

/** Unfinished cards in the database. More workers speed up only the `due` ones. */
export interface StoreMetrics {
  due: number;
  throttled: number;
  preempted: number;
}

type Labels = Record<string, string | undefined>;

const SERIES = /^(linkcard_\w+)(?:\{(.*)\})? (\S+)/gm;
const LABEL = /(\w+)="([^"]*)"/g;

/** Parses linkcard's series from the Prometheus text format. Their label values need no unescaping. */
function parseSeries(text: string) {
  const series = [...text.matchAll(SERIES)].map(([, name, labels = '', value]) => ({
    name,
    labels: Object.fromEntries([...labels.matchAll(LABEL)].map((match) => match.slice(1))) as Labels,
    value: Number(value),
  }));
  const select = (name: string, expectedLabels: Labels = {}) =>
    series.filter(
      (sample) =>
        sample.name === `linkcard_${name}` &&
        Number.isFinite(sample.value) &&
        Object.entries(expectedLabels).every(([label, value]) => sample.labels[label] === value),
    );
  return {
    select,
    sum: (name: string, expectedLabels?: Labels) => sumBy(select(name, expectedLabels), (sample) => sample.value),
  };
}

function toHistogram(bucketSeries: { labels: Labels; value: number }[]): Histogram {
  const buckets = bucketSeries
    .map(({ labels, value }) => ({ bound: labels.le === '+Inf' ? Infinity : Number(labels.le), value }))
    .sort((a, b) => a.bound - b.bound);
  return new Map(buckets.map(({ bound, value }, index) => [bound, value - (buckets[index - 1]?.value ?? 0)]));
}

/** Reads web as a worker whose live jobs are requests. Null if `text` has no event loop utilization. */
export function parseWebMetrics(text: string): WorkerMetrics | null {
  const { select } = parseSeries(text);
  const [utilization] = select('event_loop_utilization');
  if (!utilization) return null;
  const liveWaits = toHistogram(select('request_duration_seconds_bucket'));
  return {
    counters: { liveWaits, bulkStarted: 0, done: 0, failed: 0, preempted: 0, deferred: 0 },
    utilization: utilization.value,
    inFlightCount: 0,
    waiting: { live: 0, bulk: 0, host: 0, rendererLive: 0, rendererBulk: 0 },
    oldestLiveWaitSeconds: 0,
  };
}

/** Null unless the text comes from a started worker of this stage. */
export function parseWorkerMetrics(text: string, stage: Stage): WorkerMetrics | null {
  const { select, sum } = parseSeries(text);
  const capacity = sum('worker_capacity', { stage });
  if (capacity <= 0) return null;

  const getWaitHistogram = (lane: Lane) => toHistogram(select('queue_wait_seconds_bucket', { stage, lane }));
  const countJobs = (outcome: string) => sum('worker_jobs_total', { stage, outcome });
  const waiting = (expectedLabels: Labels) => sum('worker_waiting', { stage, ...expectedLabels });
  const inFlightCount = sum('worker_in_flight', { stage });
  const active = inFlightCount - sum('worker_stalled', { stage });
  return {
    counters: {
      liveWaits: getWaitHistogram('live'),
      bulkStarted: getTotalCount(getWaitHistogram('bulk')),
      done: countJobs('done'),
      failed: countJobs('failed'),
      preempted: countJobs('gave_way'),
      deferred: countJobs('host_busy') + countJobs('worker_busy'),
    },
    utilization: Math.min(1, Math.max(active / capacity, sum('event_loop_utilization'))),
    inFlightCount,
    waiting: {
      live: waiting({ reason: 'capacity', lane: 'live' }),
      bulk: waiting({ reason: 'capacity', lane: 'bulk' }),
      host: waiting({ reason: 'host' }),
      rendererLive: waiting({ reason: 'downstream', lane: 'live' }),
      rendererBulk: waiting({ reason: 'downstream', lane: 'bulk' }),
    },
    oldestLiveWaitSeconds: sum('worker_oldest_wait_seconds', { stage, lane: 'live' }),
  };
}

/** Null if `text` has no backlog series. */
export function parseStoreMetrics(text: string): StoreMetrics | null {
  const { select, sum } = parseSeries(text);
  if (select('backlog').length === 0) return null;
  const backlog = (state: string) => sum('backlog', { state });
  return { due: backlog('due'), throttled: backlog('throttled'), preempted: backlog('gave_way') };
}
