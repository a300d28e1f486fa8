import {
  getArrivalRate,
  getSuccessRatio,
  getP99Seconds,
  getPodRate,
  filterSince,
  getDurationSeconds,
  countStartedJobs,
  getUtilization,
} from '../signals/aggregates.ts';
import { sumBy } from '../signals/histogram.ts';
import type { Sample } from '../signals/samples.ts';
import type { ReplicaCounts, ScalingPolicy, ScaleExplanation } from './policy.ts';

/** The remaining capacity absorbs bursts. */
export const TARGET_UTILIZATION = 0.7;
/** Above this utilization, queue wait rises before a new pod can start. */
export const NEAR_CAPACITY_UTILIZATION = 0.85;
const LOADED_UTILIZATION = 0.5;
/** Callers wait for live cards, so this overrides a longer `drainSeconds`. */
const LIVE_DRAIN_SECONDS = 10;
const RECENT_WINDOW_MS = 3000;
const NEAR_CAPACITY_WINDOW_MS = 5000;
/** Time for new pods to drain the queue before queue wait alone can add another. */
const STABILIZATION_MS = 10_000;

export interface DemandInputs {
  /** Oldest first. */
  samples: readonly Sample[];
  latest: Sample;
  policy: ScalingPolicy;
  replicaCounts: ReplicaCounts;
  /** The last time at which a pod was not ready. */
  podsStartingAtMs: number;
}

/** `podRate` is the jobs per second of a saturated pod. */
type WorkerDemandInputs = DemandInputs & { podRate: number };

export interface Demand {
  /** Replicas for the current load at TARGET_UTILIZATION. */
  requiredReplicas: number;
  /** Replicas for the live lane alone. */
  liveReplicas: number;
  /** Replicas for the recently started jobs, of both lanes, at TARGET_UTILIZATION. */
  busyReplicas: number;
  /** Why the ready pods are insufficient, or null. */
  shortage: ScaleExplanation | null;
  /** The shortage is a bulk backlog, and the pods suffice for the live lane. */
  isBulkShortage?: boolean;
  /** A bottleneck that more replicas of this stage would not remove, or null. */
  bottleneck: ScaleExplanation | null;
}

const roundForDisplay = (value: number) => (value < 10 ? Number(value.toPrecision(2)) : Math.round(value));

/** True if the last starting pod became ready within `windowMs`. Its start and its first jobs distort that window. */
export const hasNewPods = ({ latest, replicaCounts, podsStartingAtMs }: DemandInputs, windowMs: number) =>
  replicaCounts.ready >= replicaCounts.replicas && latest.atMs - podsStartingAtMs < windowMs;

/** Returns the longest suffix of `samples` that satisfies `predicate`. */
function takeLastWhile(samples: readonly Sample[], predicate: (sample: Sample) => boolean) {
  return samples.slice(samples.findLastIndex((sample) => !predicate(sample)) + 1);
}

/** Prefers samples with queued jobs: in an idle pod, background CPU usage lowers the measured rate. */
export function measurePodRate(samples: readonly Sample[], previousRate: number | null): number | null {
  const saturated = takeLastWhile(samples, ({ depth }) => depth.live + depth.bulk > 0).slice(1);
  const loaded = getUtilization(saturated) >= LOADED_UTILIZATION ? getPodRate(saturated) : null;
  const observedRate = loaded ?? getPodRate(samples);
  if (observedRate === null) return previousRate;
  return loaded !== null || getUtilization(samples) >= TARGET_UTILIZATION
    ? observedRate
    : Math.max(observedRate, previousRate ?? 0);
}

function findBottleneck({ samples, latest, replicaCounts }: DemandInputs) {
  const recent = filterSince(samples, latest.atMs - RECENT_WINDOW_MS);
  const live = recent.some(({ blockedBy }) => blockedBy.rendererLive);
  if (live || recent.some(({ blockedBy }) => blockedBy.rendererBulk)) {
    const message = 'Fetched cards wait for the renderers, so more fetchers would not help.';
    return { live, bottleneck: { reason: 'RendererBehind' as const, message } };
  }
  if (latest.blockedBy.host && latest.busyPods < TARGET_UTILIZATION * replicaCounts.ready) {
    const message = 'Cards wait for a busy host while the fetchers have room.';
    return { live, bottleneck: { reason: 'HostThrottled' as const, message } };
  }
  return { live, bottleneck: null };
}

/** Returns the p99 if it also exceeds the target in the recent samples and the queue is not draining. */
function getP99OverTarget({ samples, latest, policy }: DemandInputs): number | null {
  const recent = filterSince(samples, latest.atMs - RECENT_WINDOW_MS);
  const p99 = getP99Seconds(samples);
  const draining = latest.depth.live < 0.75 * (recent[0]?.depth.live ?? 0);
  return Math.min(p99, getP99Seconds(recent)) > policy.p99TargetSeconds && !draining ? p99 : null;
}

/** Counts only successful jobs, so dead links that cause no queue wait add no pods. */
function getNearCapacityUtilization(inputs: WorkerDemandInputs): number | null {
  const { samples, latest, replicaCounts, podRate } = inputs;
  if (hasNewPods(inputs, NEAR_CAPACITY_WINDOW_MS)) return null;
  const recent = filterSince(samples, latest.atMs - NEAR_CAPACITY_WINDOW_MS);
  if (getDurationSeconds(recent) < 0.8 * (NEAR_CAPACITY_WINDOW_MS / 1000) || replicaCounts.ready === 0) return null;
  const load = (getArrivalRate(recent) * getSuccessRatio(recent)) / (podRate * replicaCounts.ready);
  const busy = getUtilization(recent);
  return Math.min(load, busy) > NEAR_CAPACITY_UTILIZATION ? busy : null;
}

/** Takes the minimum, because a throttled host's cards count as due whenever the host has one free permit. */
function getBulkBacklog({ samples, latest }: DemandInputs): number {
  const run = takeLastWhile(samples, ({ bulkOffered }) => bulkOffered);
  const throttled = filterSince(samples, latest.atMs - RECENT_WINDOW_MS).filter(({ blockedBy }) => blockedBy.host);
  return run.length >= 2 ? Math.min(...[...run.slice(-2), ...throttled].map(({ depth }) => depth.bulk)) : 0;
}

function estimateRequiredReplicas(inputs: WorkerDemandInputs): Omit<Demand, 'liveReplicas' | 'busyReplicas'> {
  const { samples, latest, policy, replicaCounts, podRate } = inputs;
  const { live: isLiveBlocked, bottleneck } = findBottleneck(inputs);
  const capacityPerSecond = Math.max(1, replicaCounts.ready) * podRate;

  // Require a backlog in two consecutive samples. Its growth distinguishes a sustained spike from a finished burst.
  const liveRun = takeLastWhile(samples, ({ depth }) => depth.live > 0);
  const live = liveRun.length >= 2 ? latest.depth.live : 0;
  const bulk = bottleneck ? 0 : getBulkBacklog(inputs);
  const rate = getArrivalRate(
    live > 0 ? liveRun.slice(-10) : filterSince(samples, latest.atMs - NEAR_CAPACITY_WINDOW_MS),
  );

  const toDrain = rate + (live + bulk) / policy.drainSeconds;
  const jobsPerSecond = Math.max(rate / TARGET_UTILIZATION, rate + live / LIVE_DRAIN_SECONDS, toDrain);
  const requiredReplicas = Math.ceil(jobsPerSecond / podRate);
  if (isLiveBlocked)
    return { requiredReplicas: Math.min(requiredReplicas, replicaCounts.replicas), shortage: null, bottleneck };

  const details = `${live + bulk} waiting, ${roundForDisplay(rate)} arriving a second, and a pod takes ${roundForDisplay(podRate)}.`;
  const p99OverTarget = getP99OverTarget(inputs);
  if (p99OverTarget !== null) {
    const settled =
      replicaCounts.ready >= replicaCounts.replicas && latest.atMs - inputs.podsStartingAtMs >= STABILIZATION_MS;
    const message = `The p99 wait is ${roundForDisplay(p99OverTarget)} s, over the target of ${policy.p99TargetSeconds} s. ${details}`;
    // If the p99 stays over the target after stabilization, add a pod regardless of the estimate.
    const minReplicas = settled ? replicaCounts.replicas + 1 : 0;
    return {
      requiredReplicas: Math.max(requiredReplicas, minReplicas),
      shortage: { reason: 'QueueWait', message },
      bottleneck,
    };
  }
  const hasLiveBacklog = live / capacityPerSecond > policy.p99TargetSeconds;
  if (hasLiveBacklog || (bulk > 0 && toDrain > capacityPerSecond)) {
    return {
      requiredReplicas,
      shortage: { reason: 'Backlog', message: details },
      isBulkShortage: !hasLiveBacklog,
      bottleneck,
    };
  }
  const busy = getNearCapacityUtilization(inputs);
  if (busy !== null) {
    const message = `The pods are ${Math.round(100 * busy)}% busy with live cards. ${details}`;
    return { requiredReplicas, shortage: { reason: 'NearCapacity', message }, bottleneck };
  }
  return { requiredReplicas, shortage: null, bottleneck };
}

export function estimateWorkerDemand(inputs: WorkerDemandInputs): Demand {
  const { samples, latest, podRate } = inputs;
  const toReplicas = (jobsPerSecond: number) => Math.ceil(jobsPerSecond / podRate / TARGET_UTILIZATION);
  const recent = filterSince(samples, latest.atMs - RECENT_WINDOW_MS);
  const liveStartRate = sumBy(samples, ({ started }) => started.live) / Math.max(1, getDurationSeconds(samples));
  const arrivalRate = getArrivalRate(filterSince(samples, latest.atMs - NEAR_CAPACITY_WINDOW_MS));
  return {
    ...estimateRequiredReplicas(inputs),
    liveReplicas: toReplicas(Math.max(liveStartRate, arrivalRate)),
    busyReplicas: toReplicas(countStartedJobs(recent) / Math.max(1, getDurationSeconds(recent))),
  };
}
