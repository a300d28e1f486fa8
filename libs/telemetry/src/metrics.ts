import type { Attributes, Counter, Histogram, Meter, ObservableCallback } from '@opentelemetry/api';
import type { Lane, Stage } from '#contracts';

// No step is over 1.5 times from 10 ms to 10 s, so that a p99 read from the buckets is close enough to scale by.
export const WAIT_BUCKETS = [
  0.001, 0.0025, 0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1, 1.5,
  2, 3, 4, 5, 7.5, 10, 20, 30, 60,
];
const WORK_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

const GAUGES = {
  linkcard_worker_in_flight: 'Jobs that this worker has started and not finished.',
  linkcard_worker_stalled: 'Fetches in flight whose site has gone silent.',
  linkcard_worker_capacity:
    'The socket cap of a fetcher, the page limit of a browser, or the render concurrency of a renderer.',
  linkcard_worker_waiting: 'Jobs that this worker holds and has not started, by what they wait for.',
  linkcard_worker_oldest_wait_seconds: 'The longest wait among the jobs that wait for capacity.',
  linkcard_backlog: 'Unfinished cards in the whole store. Every web replica reports the same.',
  linkcard_store_cards: 'Stored cards, by client. Every web replica reports the same.',
  linkcard_store_bytes: "The size of each client's images. Every web replica reports the same.",
  linkcard_operator_leader: '1 if this operator pod holds the Lease, else 0.',
  linkcard_scaler_replicas: "The desired and the ready replicas of a WorkerScaler's Deployment.",
  linkcard_scaler_depth: 'Jobs that wait for capacity, in the broker, the pods and the store.',
  linkcard_scaler_reason: "1 for the reason of a WorkerScaler's last decision.",
  linkcard_event_loop_delay_seconds: 'How late the event loop has lately been.',
  linkcard_event_loop_utilization: 'The share of the last seconds in which the event loop was busy.',
};
export type GaugeName = keyof typeof GAUGES;

let meter: Meter | null = null;

export function useMeter(next: Meter): void {
  meter = next;
}

export const hasMeter = () => meter !== null;

function createHistogram<Labels extends Attributes>(
  name: string,
  description: string,
  explicitBucketBoundaries: number[],
) {
  let instrument: Histogram | undefined;
  return {
    record(seconds: number, labels: Labels): void {
      instrument ??= meter?.createHistogram(name, { description, advice: { explicitBucketBoundaries } });
      instrument?.record(Math.max(0, seconds), labels);
    },
  };
}

function createCounter<Labels extends Attributes>(name: string, description: string) {
  let instrument: Counter | undefined;
  return {
    add(count: number, labels: Labels): void {
      instrument ??= meter?.createCounter(name, { description });
      instrument?.add(count, labels);
    },
  };
}

export const metrics = {
  queueWait: createHistogram<{ stage: Stage; lane: Lane }>(
    'linkcard_queue_wait_seconds',
    'From the sending of a job to the start of its work, without waits for a busy host.',
    WAIT_BUCKETS,
  ),
  stageDuration: createHistogram<{ stage: 'page' | 'browser' | 'picture' | 'draw' | 'store' }>(
    'linkcard_stage_duration_seconds',
    'The time that one step of a card took.',
    WORK_BUCKETS,
  ),
  cardDuration: createHistogram<{ lane: Lane }>(
    'linkcard_card_duration_seconds',
    'From acceptance to a finished card.',
    [...WAIT_BUCKETS, 300, 1800],
  ),
  requestDuration: createHistogram(
    'linkcard_request_duration_seconds',
    "The time in web's handler, of requests that do not wait for a card.",
    WAIT_BUCKETS,
  ),
  requests: createCounter<{ status: number }>(
    'linkcard_requests_total',
    'Responses, without probes and event streams.',
  ),
  cards: createCounter<{ outcome: string }>('linkcard_cards_total', 'Finished cards, by outcome.'),
  evictedCards: createCounter('linkcard_evicted_cards_total', 'Cards deleted for LINKCARD_MAX_STORE_BYTES.'),
  workerJobs: createCounter<{
    stage: Stage;
    outcome: 'done' | 'failed' | 'gave_way' | 'host_down' | 'timed_out' | 'host_busy' | 'worker_busy';
  }>('linkcard_worker_jobs_total', 'Jobs that this worker has ended, by outcome.'),
};

export type Report = (value: number, labels?: Attributes) => void;

/** Calls `read` at each scrape, and never when metrics are off. Returns the function that stops it. */
export function observeGauge(name: GaugeName, read: (report: Report) => void | Promise<void>): () => void {
  const gauge = meter?.createObservableGauge(name, { description: GAUGES[name] });
  const callback: ObservableCallback = (result) => read((value, labels) => result.observe(value, labels));
  gauge?.addCallback(callback);
  return () => gauge?.removeCallback(callback);
}
