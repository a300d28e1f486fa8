import type { Lane, Stage } from '#contracts';
import { getTotalCount, type Histogram, mergeHistograms, subtractHistograms, sumBy } from './histogram.ts';
import type { StoreMetrics, WorkerCounters, WorkerMetrics } from './pod-metrics.ts';

const WINDOW_MS = 15_000;
const NOT_BLOCKED = { host: false, rendererLive: false, rendererBulk: false };
/** Random arrivals cause shorter waits in a pod that has spare capacity. */
const SATURATED_WAIT_SECONDS = 0.25;
/** The approximate render queue depth at which fetchers apply backpressure. */
const BACKPRESSURE_DEPTH = 32;

export type ScaledStage = Stage | 'web';

/** One collection from every metrics source. Null means that the source did not respond. */
export interface Observation {
  stage: ScaledStage;
  atMs: number;
  /** Ready messages. */
  broker: (Record<'fetch' | 'render', Record<Lane, number>> & Partial<Record<Stage, Record<Lane, number>>>) | null;
  /** The ready pods, by UID. */
  pods: ReadonlyMap<string, WorkerMetrics | null>;
  store: StoreMetrics | null;
  /** The Deployment has no replicas, so no pod is expected to respond. */
  isScaledToZero?: boolean;
}

/** A stage's gauges at `atMs`, and its counter increases since the previous sample. */
export interface Sample {
  atMs: number;
  seconds: number;
  /** The sources that did not respond. */
  missing: string[];
  /** Jobs that wait for capacity, in the broker, the pods and the store. */
  depth: Record<Lane, number>;
  /** Bulk jobs are queued at the broker or the workers, so web's dispatcher is not the bottleneck. */
  bulkOffered: boolean;
  /** Bottlenecks outside this stage. */
  blockedBy: { host: boolean; rendererLive: boolean; rendererBulk: boolean };
  scrapedPods: number;
  busyPods: number;
  inFlightCount: number;
  oldestWaitSeconds: number;
  liveWaits: Histogram;
  started: Record<Lane, number>;
  done: number;
  /** Failed or preempted jobs, mostly dead links. */
  unsuccessful: number;
  deferred: number;
}

export interface SampleHistory {
  samples: readonly Sample[];
  counters: ReadonlyMap<string, WorkerCounters>;
}

export const EMPTY_HISTORY: SampleHistory = { samples: [], counters: new Map() };

/** After a restart the counters began at zero, so `later` is the whole increase. */
function getCounterIncrease(earlier: WorkerCounters, later: WorkerCounters): WorkerCounters {
  const liveWaits = subtractHistograms(earlier.liveWaits, later.liveWaits);
  const counts = {
    bulkStarted: later.bulkStarted - earlier.bulkStarted,
    done: later.done - earlier.done,
    failed: later.failed - earlier.failed,
    preempted: later.preempted - earlier.preempted,
    deferred: later.deferred - earlier.deferred,
  };
  return liveWaits && Object.values(counts).every((count) => count >= 0) ? { liveWaits, ...counts } : later;
}

function findMissingSources({ stage, broker, pods, store, isScaledToZero }: Observation): string[] {
  const unscrapedCount = [...pods.values()].filter((metrics) => !metrics).length;
  return [
    broker || stage === 'web' ? [] : 'the broker',
    pods.size === 0 && !isScaledToZero ? 'any ready pod' : [],
    unscrapedCount > 0 ? `${unscrapedCount} of ${pods.size} pods` : [],
    store || stage === 'web' ? [] : 'web',
  ].flat();
}

/** Returns the queue depth of each lane and the bottlenecks. */
function getQueueState({ stage, broker, store }: Observation, pods: WorkerMetrics[], preempted: number) {
  if (stage === 'web') return { depth: { live: 0, bulk: 0 }, bulkOffered: false, blockedBy: NOT_BLOCKED };
  const waiting = (kind: keyof WorkerMetrics['waiting']) => sumBy(pods, (pod) => pod.waiting[kind]);
  const ready = broker?.[stage] ?? { live: 0, bulk: 0 };
  const due = store?.due ?? 0;
  const offered = ready.bulk + waiting('bulk') + waiting('rendererBulk');
  const live = ready.live + waiting('live') + waiting('rendererLive');
  if (stage === 'browse') {
    // Most jobs in the database never reach a browser, so only those that the browsers hold count.
    const blockedBy = { ...NOT_BLOCKED, host: waiting('host') > 0 };
    return { depth: { live, bulk: offered }, bulkOffered: offered > 0, blockedBy };
  }
  if (stage === 'render') {
    // Backpressure keeps the render queues short, so the rest of the render backlog is in the fetch queue.
    const upstream = ready.live >= BACKPRESSURE_DEPTH ? (broker?.fetch.live ?? 0) : 0;
    const depth = { live: live + upstream, bulk: offered > 0 ? offered + due : 0 };
    return { depth, bulkOffered: offered > 0, blockedBy: NOT_BLOCKED };
  }
  // A fetcher also reserves capacity for expected results, so count it as blocked only if the render queue is not empty.
  const isBlocked = (lane: Lane, waitingCount: number) =>
    pods.length > 0
      ? waitingCount > 0 && broker?.render[lane] !== 0
      : (broker?.render[lane] ?? 0) >= BACKPRESSURE_DEPTH;
  return {
    // During preemption the bulk queue contains second attempts, which no caller waits for.
    depth: { live, bulk: preempted > 0 || store?.preempted ? due : due + offered },
    bulkOffered: offered > 0,
    blockedBy: {
      host: waiting('host') + (store?.throttled ?? 0) > 0,
      rendererLive: isBlocked('live', waiting('rendererLive')),
      rendererBulk: isBlocked('bulk', waiting('rendererBulk')),
    },
  };
}

/** @param measuredPods the pods that have a baseline, with their counters' increases. Only those give a pod rate. */
function createSample(observation: Observation, seconds: number, measuredPods: WorkerMetrics[]): Sample {
  const { stage, atMs, broker } = observation;
  const pods = [...observation.pods.values()].filter((metrics) => metrics !== null);
  const increases = measuredPods.map((pod) => pod.counters);
  const liveWaits = mergeHistograms(increases.map((counters) => counters.liveWaits));
  const preempted = sumBy(increases, (counters) => counters.preempted);
  const queues = getQueueState(observation, pods, preempted);
  const { depth, blockedBy } = queues;
  const readyLive = stage === 'web' ? 0 : (broker?.[stage]?.live ?? 0);
  const isFull = ({ waiting, oldestLiveWaitSeconds }: WorkerMetrics) =>
    (!blockedBy.rendererLive && (readyLive > 0 || oldestLiveWaitSeconds >= SATURATED_WAIT_SECONDS)) ||
    (!blockedBy.rendererBulk && depth.bulk > 0 && waiting.bulk + waiting.rendererBulk > 0);
  return {
    atMs,
    seconds,
    missing: findMissingSources(observation),
    ...queues,
    scrapedPods: measuredPods.length,
    busyPods: sumBy(measuredPods, (pod) => (isFull(pod) ? 1 : pod.utilization)),
    inFlightCount: sumBy(pods, (pod) => pod.inFlightCount),
    oldestWaitSeconds: Math.max(0, ...pods.map((pod) => pod.oldestLiveWaitSeconds)),
    liveWaits,
    started: { live: getTotalCount(liveWaits), bulk: sumBy(increases, (counters) => counters.bulkStarted) },
    done: sumBy(increases, (counters) => counters.done),
    unsuccessful: preempted + sumBy(increases, (counters) => counters.failed),
    deferred: sumBy(increases, (counters) => counters.deferred),
  };
}

/**
 * Adds `observation` to the window. A pod's first scrape, also after a failed one, only sets its baseline,
 * because the age of those counts is unknown.
 */
export function addObservation(history: SampleHistory, observation: Observation): SampleHistory {
  const samples = history.samples.filter(({ atMs }) => atMs > observation.atMs - WINDOW_MS);
  const last = samples.at(-1);
  const counters = new Map<string, WorkerCounters>();
  const measuredPods: WorkerMetrics[] = [];
  for (const [uid, metrics] of observation.pods) {
    if (!metrics) continue;
    const earlier = last && history.counters.get(uid);
    if (earlier) measuredPods.push({ ...metrics, counters: getCounterIncrease(earlier, metrics.counters) });
    counters.set(uid, metrics.counters);
  }
  const seconds = last ? (observation.atMs - last.atMs) / 1000 : 0;
  return { samples: [...samples, createSample(observation, seconds, measuredPods)], counters };
}
