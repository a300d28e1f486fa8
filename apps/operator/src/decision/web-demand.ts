import {
  countStartedJobs,
  filterSince,
  getDurationSeconds,
  getP99Seconds,
  getUtilization,
} from '../signals/aggregates.ts';
import { type Demand, type DemandInputs, hasNewPods, NEAR_CAPACITY_UTILIZATION, TARGET_UTILIZATION } from './demand.ts';

/** Longer than two periods of the utilization gauge, so that one busy period adds no pod. */
const WINDOW_MS = 5000;
/** A saturated event loop does not show how much load is queued, so the replicas are doubled. */
const SATURATED_UTILIZATION = 0.95;
/** Below this, slow requests wait for the database or the bucket, which more pods would only load further. */
const CPU_BOUND_UTILIZATION = 0.5;
/** With fewer requests, the p99 is the duration of a single one. */
const MIN_REQUEST_COUNT = 100;

/** Sizes web by event loop utilization and request p99. In its samples, a live job is a request. */
export function estimateWebDemand(inputs: DemandInputs): Demand {
  const { samples, latest, policy, replicaCounts } = inputs;
  const recent = filterSince(samples, latest.atMs - WINDOW_MS);
  const utilization = getUtilization(recent);
  const measuredReplicas = Math.ceil((utilization * replicaCounts.ready) / TARGET_UTILIZATION);
  const buildDemand = (requiredReplicas: number, details: Partial<Demand> = {}): Demand => ({
    requiredReplicas,
    liveReplicas: requiredReplicas,
    busyReplicas: measuredReplicas,
    shortage: null,
    bottleneck: null,
    ...details,
  });
  const hasFullWindow = getDurationSeconds(recent) >= 0.8 * (WINDOW_MS / 1000);
  if (!hasFullWindow || hasNewPods(inputs, WINDOW_MS)) return buildDemand(measuredReplicas);

  const load = `The event loops are ${Math.round(100 * utilization)}% busy.`;
  if (utilization > NEAR_CAPACITY_UTILIZATION) {
    const replicas = utilization > SATURATED_UTILIZATION ? 2 * replicaCounts.ready : measuredReplicas;
    return buildDemand(replicas, { shortage: { reason: 'NearCapacity', message: load } });
  }
  const p99 = Math.min(getP99Seconds(samples), getP99Seconds(recent));
  if (p99 <= policy.p99TargetSeconds || countStartedJobs(recent) < MIN_REQUEST_COUNT)
    return buildDemand(measuredReplicas);

  const message = `The p99 of requests is ${p99.toFixed(2)} s, over the target of ${policy.p99TargetSeconds} s. ${load}`;
  if (utilization < CPU_BOUND_UTILIZATION) {
    const bottleneck = { reason: 'NotCpuBound', message: `${message} More pods would not help.` } as const;
    return buildDemand(measuredReplicas, { bottleneck });
  }
  return buildDemand(Math.max(measuredReplicas, replicaCounts.ready + 1), {
    shortage: { reason: 'RequestLatency', message },
  });
}
