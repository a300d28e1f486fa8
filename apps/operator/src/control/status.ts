import type { Condition, ScalerStatus, WorkerScaler } from '../cluster/worker-scaler.ts';
import type { ReplicaCounts, ScaleDecision } from '../decision/policy.ts';
import { getP99Seconds } from '../signals/aggregates.ts';
import type { Sample } from '../signals/samples.ts';
import type { ScalingBlocker } from './conflicts.ts';

/** The inputs and the decision of one reconcile. */
export interface ReconcileResult {
  replicaCounts: ReplicaCounts;
  samples: readonly Sample[];
  decision: ScaleDecision | ScalingBlocker;
}

const LIMITING_REASONS = new Set(['AtMaximum', 'RendererBehind', 'HostThrottled', 'NotCpuBound']);

function buildConditions({ samples, decision }: ReconcileResult) {
  const explanation = { reason: decision.reason, message: decision.message };
  const missing = samples.at(-1)?.missing ?? ['the Deployment'];
  const active = 'replicas' in decision && decision.reason !== 'Paused';
  return [
    active
      ? { type: 'Active', status: 'True', reason: 'Scaling', message: 'The operator sets the replicas.' }
      : { type: 'Active', status: 'False', ...explanation },
    missing.length === 0
      ? { type: 'SignalsFresh', status: 'True', reason: 'AllAnswered', message: 'Every metrics source responded.' }
      : {
          type: 'SignalsFresh',
          status: 'False',
          reason: 'SignalsMissing',
          message: `No signal from ${missing.join(' or ')}.`,
        },
    LIMITING_REASONS.has(decision.reason)
      ? { type: 'Limited', status: 'True', ...explanation }
      : { type: 'Limited', status: 'False', reason: 'NotLimited', message: 'Nothing prevents a scale-up.' },
  ] satisfies Omit<Condition, 'lastTransitionTime'>[];
}

export function buildStatus(
  scaler: WorkerScaler,
  previous: ScalerStatus | undefined,
  result: ReconcileResult,
  now: Date,
): ScalerStatus {
  const { replicaCounts, samples, decision } = result;
  const { reason, message } = decision;
  const observedGeneration = scaler.metadata.generation;
  const time = now.toISOString();
  const replicas = 'replicas' in decision ? decision.replicas : replicaCounts.replicas;
  const depth = samples.at(-1)?.depth;
  return {
    observedGeneration,
    replicas,
    readyReplicas: replicaCounts.ready,
    depth: depth ? depth.live + depth.bulk : 0,
    p99: `${getP99Seconds(samples).toFixed(2)}s`,
    reason,
    message,
    lastScale:
      replicas === replicaCounts.replicas
        ? previous?.lastScale
        : { time, from: replicaCounts.replicas, to: replicas, reason, message },
    conditions: buildConditions(result).map((condition) => {
      const same = previous?.conditions.find(
        ({ type, status }) => type === condition.type && status === condition.status,
      );
      return { ...condition, observedGeneration, lastTransitionTime: same?.lastTransitionTime ?? time };
    }),
  };
}

export interface ScalerEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
}

const isHealthy = ({ type, status }: Condition) => (status === 'True') !== (type === 'Limited');

/** Returns one event for a replica change, and one for each condition whose reason changed. */
export function getStatusEvents(previous: ScalerStatus | undefined, current: ScalerStatus): ScalerEvent[] {
  const events = current.conditions.flatMap((condition): ScalerEvent[] => {
    const { reason, message } = condition;
    const old = previous?.conditions.find(({ type }) => type === condition.type);
    if (old ? old.reason === reason : isHealthy(condition)) return [];
    return [{ type: isHealthy(condition) || reason === 'Paused' ? 'Normal' : 'Warning', reason, message }];
  });
  const scale = current.lastScale;
  if (!scale || scale.time === previous?.lastScale?.time) return events;
  const reason = scale.to > scale.from ? 'ScaledUp' : 'ScaledDown';
  return [
    { type: 'Normal', reason, message: `From ${scale.from} to ${scale.to} (${scale.reason}). ${scale.message}` },
    ...events,
  ];
}
