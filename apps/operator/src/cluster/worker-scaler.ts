import type { KubernetesObject } from '@kubernetes/client-node';
import type { ScalingPolicy } from '../decision/policy.ts';

export const SCALERS = { group: 'linkcard.example', version: 'v1alpha1', plural: 'workerscalers' };

export interface Condition {
  type: 'Active' | 'SignalsFresh' | 'Limited';
  status: 'True' | 'False';
  reason: string;
  message: string;
  observedGeneration?: number;
  lastTransitionTime: string;
}

export interface ScalerStatus {
  observedGeneration?: number;
  replicas: number;
  readyReplicas: number;
  depth: number;
  p99: string;
  reason: string;
  message: string;
  lastScale?: { time: string; from: number; to: number; reason: string; message: string };
  conditions: Condition[];
}

/** The API server validates `spec` against the chart's CRD and applies its defaults. */
export interface WorkerScaler extends KubernetesObject {
  metadata: KubernetesObject['metadata'] & { name: string; uid: string };
  spec: ScalingPolicy & { deployment: string };
  status?: ScalerStatus;
}
