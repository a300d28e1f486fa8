import type { ScaledStage } from '../signals/samples.ts';

/** The fields of a WorkerScaler's spec that decisions depend on. */
export interface ScalingPolicy {
  stage: ScaledStage;
  minReplicas: number;
  maxReplicas: number;
  p99TargetSeconds: number;
  drainSeconds: number;
  shrinkDelaySeconds: number;
  paused: boolean;
}

export interface ReplicaCounts {
  /** The Deployment's `spec.replicas`, which includes starting pods. */
  replicas: number;
  ready: number;
}

export type ScaleReason =
  | 'Steady'
  | 'Idle'
  | 'ColdStart'
  | 'Backlog'
  | 'QueueWait'
  | 'RequestLatency'
  | 'NearCapacity'
  | 'PodsStarting'
  | 'CatchingUp'
  | 'AtMaximum'
  | 'RendererBehind'
  | 'HostThrottled'
  | 'NotCpuBound'
  | 'WaitingToShrink'
  | 'LowLoad'
  | 'SignalsMissing'
  | 'OutOfBounds'
  | 'Paused';

export interface ScaleExplanation {
  reason: ScaleReason;
  message: string;
}

export interface ScaleDecision extends ScaleExplanation {
  replicas: number;
}
