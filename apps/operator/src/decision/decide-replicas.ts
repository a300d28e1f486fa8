import type { Stage } from '#contracts';
import { getP99Seconds, hasJobs } from '../signals/aggregates.ts';
import type { Sample } from '../signals/samples.ts';
import { type Demand, estimateWorkerDemand, measurePodRate } from './demand.ts';
import type { ReplicaCounts, ScalingPolicy, ScaleDecision, ScaleExplanation } from './policy.ts';
import { estimateWebDemand } from './web-demand.ts';

/** Jobs per second per pod until a rate is measured. A conservative value for one core. */
const ASSUMED_POD_RATE: Record<Stage, number> = { fetch: 100, browse: 3, render: 50 };
const STALE_MS = 5000;
/** The scale-down delay for pods that only bulk jobs need. No caller waits for those, so no capacity is reserved. */
const BULK_DELAY_MS = 2000;
const MAX_DELAY_MULTIPLIER = 8;
/** The queue grows while pods start, so another scale-up requires this factor more replicas. */
const STARTING_TOLERANCE = 1.2;

/** The replica count stays at or above `replicas` until `untilMs`. */
interface ReplicaFloor {
  replicas: number;
  untilMs: number;
}

export interface ScalerState {
  floors: readonly ReplicaFloor[];
  podRate: number | null;
  podsStartingAtMs: number;
  scaledDownAtMs: number;
  /** Multiplies the scale-down delay. Doubles when a scale-down is reverted within the delay. */
  delayMultiplier: number;
  /** Pods that were added for a bulk backlog are still running. */
  isScaledForBulk: boolean;
}

export interface DecisionInputs {
  /** Oldest first. */
  samples: readonly Sample[];
  policy: ScalingPolicy;
  replicaCounts: ReplicaCounts;
  /** Null after a start: the current replica count is then kept for the whole scale-down delay. */
  state: ScalerState | null;
  nowMs: number;
}

export interface DecisionResult extends ScaleDecision {
  /** The state for the next call. Keep the previous state if the scale request fails. */
  state: ScalerState;
}

function addReplicaFloor(state: ScalerState, replicas: number, nowMs: number, durationMs: number): ScalerState {
  const untilMs = nowMs + durationMs;
  const activeFloors = state.floors.filter(
    (old) => old.untilMs > nowMs && (old.replicas > replicas || old.untilMs > untilMs),
  );
  return { ...state, floors: [...activeFloors, { replicas, untilMs }] };
}

/** The inputs with the updated state and the effective scale-down delays. */
type DecisionContext = DecisionInputs & { state: ScalerState; delayMs: number; bulkDelayMs: number };

function keepReplicas(
  { replicaCounts, state, nowMs, delayMs }: DecisionContext,
  explanation: ScaleExplanation,
): DecisionResult {
  return {
    ...explanation,
    replicas: replicaCounts.replicas,
    state: addReplicaFloor(state, replicaCounts.replicas, nowMs, delayMs),
  };
}

/** Keeps the replicas that the live lane needs for the whole delay, and one for a stage that has any job. */
function addLiveFloor({ samples, policy, replicaCounts, state, nowMs, delayMs }: DecisionContext, demand: Demand) {
  const isNearTarget = getP99Seconds(samples) > policy.p99TargetSeconds / 2;
  const load = Math.max(policy.minReplicas, demand.liveReplicas, hasJobs(samples.at(-1)!) ? 1 : 0);
  const replicas = isNearTarget ? replicaCounts.replicas : Math.min(load, replicaCounts.replicas);
  return { replicas, state: addReplicaFloor(state, replicas, nowMs, delayMs) };
}

function scaleUp(context: DecisionContext, demand: Demand, shortage: ScaleExplanation): DecisionResult {
  const { policy, replicaCounts, state, nowMs, delayMs, bulkDelayMs } = context;
  const { requiredReplicas: needed, isBulkShortage = false } = demand;
  const keepContext = isBulkShortage
    ? { ...context, state: addLiveFloor(context, demand).state, delayMs: bulkDelayMs }
    : context;
  const starting = replicaCounts.replicas - replicaCounts.ready;
  if (replicaCounts.replicas === policy.maxReplicas && needed > replicaCounts.replicas) {
    return keepReplicas(keepContext, {
      reason: 'AtMaximum',
      message: `${needed} pods are needed. ${shortage.message}`,
    });
  }
  if (starting > 0 && needed <= replicaCounts.replicas * STARTING_TOLERANCE) {
    const message = `${starting} of ${replicaCounts.replicas} pods are still starting. ${shortage.message}`;
    return keepReplicas(keepContext, { reason: 'PodsStarting', message });
  }
  if (needed <= replicaCounts.replicas) {
    return keepReplicas(keepContext, {
      reason: 'CatchingUp',
      message: `No additional pods are required yet. ${shortage.message}`,
    });
  }
  const replicas = Math.min(needed, policy.maxReplicas);
  const isFlapping = nowMs - state.scaledDownAtMs < delayMs;
  const delayMultiplier = isFlapping
    ? Math.min(MAX_DELAY_MULTIPLIER, 2 * state.delayMultiplier)
    : state.delayMultiplier;
  const next = {
    ...state,
    delayMultiplier,
    podsStartingAtMs: nowMs,
    scaledDownAtMs: -Infinity,
    isScaledForBulk: isBulkShortage,
  };
  return { ...shortage, replicas, state: addReplicaFloor(next, replicas, nowMs, delayMs) };
}

/** Scales down to the highest desired count during the delay. Except after an import, half (rounded down) remain. */
function scaleDown(context: DecisionContext, demand: Demand): DecisionResult {
  const { samples, policy, replicaCounts, nowMs, delayMs, bulkDelayMs } = context;
  const { bottleneck } = demand;
  const p99 = getP99Seconds(samples);
  const live = addLiveFloor(context, demand);
  const load = Math.min(replicaCounts.replicas, Math.max(demand.requiredReplicas, demand.busyReplicas));
  const desired = Math.max(live.replicas, load);
  const state = addReplicaFloor(live.state, desired, nowMs, bulkDelayMs);
  const stepLimit = state.isScaledForBulk ? 0 : Math.floor(replicaCounts.replicas / 2);
  const minReplicas = Math.max(stepLimit, ...state.floors.map((floor) => floor.replicas));

  if (minReplicas < replicaCounts.replicas) {
    const message = `The load requires ${minReplicas} of ${replicaCounts.replicas} pods.`;
    const isScaledForBulk = state.isScaledForBulk && minReplicas > live.replicas;
    const scaledDown = { ...state, scaledDownAtMs: nowMs, isScaledForBulk };
    const next = addReplicaFloor(scaledDown, minReplicas, nowMs, isScaledForBulk ? bulkDelayMs : delayMs / 4);
    return { replicas: minReplicas, reason: 'LowLoad', message, state: next };
  }
  const { replicas } = replicaCounts;
  if (replicas === 0) return { replicas, reason: 'Idle', message: 'The next job starts a pod.', state };
  if (bottleneck) return { ...bottleneck, replicas, state };
  if (p99 > policy.p99TargetSeconds)
    return { replicas, reason: 'CatchingUp', message: 'The p99 is decreasing.', state };
  if (desired === replicas) return { replicas, reason: 'Steady', message: 'The pods keep up with the load.', state };
  const message = `The load requires ${desired} of ${replicas} pods. It must stay low for ${delayMs / 1000} s.`;
  return { replicas, reason: 'WaitingToShrink', message, state };
}

function updateState({ samples, policy, replicaCounts, state, nowMs }: DecisionInputs): ScalerState {
  const delayMs = policy.shrinkDelaySeconds * 1000;
  const initialState = {
    floors: [],
    podRate: null,
    podsStartingAtMs: -Infinity,
    scaledDownAtMs: -Infinity,
    delayMultiplier: 1,
    isScaledForBulk: false,
  };
  const previous = state ?? addReplicaFloor(initialState, replicaCounts.replicas, nowMs, delayMs);
  const isScaleDownStable =
    Number.isFinite(previous.scaledDownAtMs) &&
    nowMs - previous.scaledDownAtMs > 2 * delayMs * previous.delayMultiplier;
  return {
    ...previous,
    // The policy's delay may have been shortened.
    floors: previous.floors.map((floor) => ({
      ...floor,
      untilMs: Math.min(floor.untilMs, nowMs + delayMs * previous.delayMultiplier),
    })),
    podRate: measurePodRate(samples, previous.podRate),
    podsStartingAtMs: replicaCounts.ready < replicaCounts.replicas ? nowMs : previous.podsStartingAtMs,
    delayMultiplier: isScaleDownStable ? 1 : previous.delayMultiplier,
  };
}

/** Returns a stage's desired replica count and the reason. Pure: the time is an input. */
export function decideReplicas(inputs: DecisionInputs): DecisionResult {
  const { samples, policy, replicaCounts, nowMs } = inputs;
  const state = updateState(inputs);
  const delayMs = policy.shrinkDelaySeconds * 1000 * state.delayMultiplier;
  const context = { ...inputs, state, delayMs, bulkDelayMs: Math.min(delayMs, BULK_DELAY_MS * state.delayMultiplier) };
  if (policy.paused) return keepReplicas(context, { reason: 'Paused', message: 'spec.paused is set.' });

  const bounded = Math.min(policy.maxReplicas, Math.max(policy.minReplicas, replicaCounts.replicas));
  if (bounded !== replicaCounts.replicas) {
    const message = `Replicas must be from ${policy.minReplicas} to ${policy.maxReplicas}.`;
    return keepReplicas(
      { ...context, replicaCounts: { ...replicaCounts, replicas: bounded } },
      { reason: 'OutOfBounds', message },
    );
  }

  const latest = samples.at(-1);
  if (!latest || nowMs - latest.atMs > STALE_MS) {
    return keepReplicas(context, {
      reason: 'SignalsMissing',
      message: 'There is no fresh sample, so scale-down is disabled.',
    });
  }
  const demandInputs = { samples, latest, policy, replicaCounts, podsStartingAtMs: state.podsStartingAtMs };
  const demand =
    policy.stage === 'web'
      ? estimateWebDemand(demandInputs)
      : estimateWorkerDemand({ ...demandInputs, podRate: state.podRate ?? ASSUMED_POD_RATE[policy.stage] });
  const waitingCount = latest.depth.live + latest.depth.bulk;
  if (replicaCounts.replicas === 0 && waitingCount > 0) {
    const message = `${waitingCount} waiting, and no pod is running.`;
    return scaleUp(
      context,
      { ...demand, requiredReplicas: Math.max(1, demand.requiredReplicas) },
      { reason: 'ColdStart', message },
    );
  }
  if (demand.shortage && replicaCounts.replicas > 0) return scaleUp(context, demand, demand.shortage);
  if (latest.missing.length > 0) {
    const message = `No signal from ${latest.missing.join(' or ')}, so scale-down is disabled.`;
    return keepReplicas(context, { reason: 'SignalsMissing', message });
  }
  return scaleDown(context, demand);
}
