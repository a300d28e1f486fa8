import { decideReplicas, type ScalerState } from '../../apps/operator/src/decision/decide-replicas.ts';
import type { ScalingPolicy } from '../../apps/operator/src/decision/policy.ts';
import { OperatorSettings } from '../../apps/operator/src/settings.ts';
import { EMPTY_HISTORY, addObservation } from '../../apps/operator/src/signals/samples.ts';
import type { Fetchers } from './fetchers.ts';

/** The chart's defaults, with a higher maxReplicas. */
export const POLICY: ScalingPolicy = {
  stage: 'fetch',
  minReplicas: 1,
  maxReplicas: 20,
  p99TargetSeconds: 1,
  drainSeconds: 60,
  shrinkDelaySeconds: 60,
  paused: false,
};

export interface Scaler {
  intervalSeconds: number;
  readsPodMetrics: boolean;
  /** The time of the first decision. The default is 0. */
  offsetSeconds?: number;
  getDesiredReplicas(fetchers: Fetchers): number;
}

/** The product's own signal code and decision. */
export function createOperatorScaler(): Scaler {
  let history = EMPTY_HISTORY;
  let state: ScalerState | null = null;
  return {
    intervalSeconds: new OperatorSettings({}).intervalMs / 1000,
    readsPodMetrics: true,
    getDesiredReplicas(fetchers) {
      const observation = fetchers.observe();
      history = addObservation(history, observation);
      const replicaCounts = { replicas: fetchers.replicas, ready: observation.pods.size };
      const decision = decideReplicas({
        samples: history.samples,
        policy: POLICY,
        replicaCounts,
        state,
        nowMs: observation.atMs,
      });
      state = decision.state;
      return decision.replicas;
    },
  };
}

type JobCounts = Pick<Fetchers, 'live' | 'bulk' | 'inFlight'>;

/** Definitions of queue length. They include the pods and the database and have no delay, which favors the HPA. */
export const HPA_METRICS = {
  'all waiting': (fetchers: JobCounts) => fetchers.live + fetchers.bulk,
  'all waiting and in flight': (fetchers: JobCounts) => fetchers.live + fetchers.bulk + fetchers.inFlight,
  'live waiting': (fetchers: JobCounts) => fetchers.live,
  'live waiting and in flight': (fetchers: JobCounts) => fetchers.live + fetchers.inFlight,
};
export type HpaMetric = keyof typeof HPA_METRICS;

const HPA = { everySeconds: 15, tolerance: 0.1 };

/** Values of `spec.behavior`. `tuned` has no limit on a scale-up, and the operator's scale-down delay. */
export const HPA_BEHAVIORS = {
  default: { maxAddedPods: 4, stabilizationSeconds: 300 },
  tuned: { maxAddedPods: POLICY.maxReplicas, stabilizationSeconds: POLICY.shrinkDelaySeconds },
};
type HpaBehavior = keyof typeof HPA_BEHAVIORS;

export interface HpaConfig {
  metric: HpaMetric;
  /** Messages for each pod. */
  target: number;
  behavior: HpaBehavior;
}

/** A model of the HorizontalPodAutoscaler, on an external metric with an average value for each pod. */
export function createHpaModel(metric: HpaMetric, targetPerPod: number, behavior: HpaBehavior = 'default'): Scaler {
  const { maxAddedPods, stabilizationSeconds } = HPA_BEHAVIORS[behavior];
  let recommendations: { at: number; replicas: number }[] | undefined;
  return {
    intervalSeconds: HPA.everySeconds,
    readsPodMetrics: false,
    getDesiredReplicas(fetchers) {
      const { now, replicas } = fetchers;
      const ratio = (HPA_METRICS[metric](fetchers) + fetchers.brieflyWaiting) / targetPerPod / replicas;
      const recommendation = Math.abs(ratio - 1) <= HPA.tolerance ? replicas : Math.ceil(ratio * replicas);
      recommendations = (recommendations ?? [{ at: now, replicas }]).filter(
        ({ at }) => now - at < stabilizationSeconds,
      );
      recommendations.push({ at: now, replicas: recommendation });
      const stable =
        recommendation > replicas
          ? recommendation
          : Math.min(replicas, Math.max(...recommendations.map((old) => old.replicas)));
      return Math.max(
        POLICY.minReplicas,
        Math.min(stable, Math.max(2 * replicas, replicas + maxAddedPods), POLICY.maxReplicas),
      );
    },
  };
}
