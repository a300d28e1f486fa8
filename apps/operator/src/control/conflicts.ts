import type { V1Deployment, V2HorizontalPodAutoscaler } from '@kubernetes/client-node';
import type { WorkerScaler } from '../cluster/worker-scaler.ts';

/** The reason why the operator does not scale a Deployment. */
export interface ScalingBlocker {
  reason: 'TargetNotFound' | 'HpaConflict' | 'DuplicateScaler' | 'ScaleFailed';
  message: string;
}

interface RelatedResources {
  deployment: V1Deployment | undefined;
  scalers: WorkerScaler[];
  autoscalers: V2HorizontalPodAutoscaler[];
}

const getCreationOrder = ({ metadata }: WorkerScaler) => `${String(metadata.creationTimestamp)} ${metadata.name}`;

/** Finds a missing target, or another controller that would overwrite the replica count. */
export function findConflict(
  scaler: WorkerScaler,
  { deployment, scalers, autoscalers }: RelatedResources,
): ScalingBlocker | null {
  const name = scaler.spec.deployment;
  if (!deployment) return { reason: 'TargetNotFound', message: `This release has no Deployment named ${name}.` };

  const hpa = autoscalers.find(
    ({ spec }) => spec?.scaleTargetRef.kind === 'Deployment' && spec.scaleTargetRef.name === name,
  );
  if (hpa) {
    const message = `The HorizontalPodAutoscaler ${hpa.metadata?.name} scales ${name}. Delete it to let the operator scale.`;
    return { reason: 'HpaConflict', message };
  }
  const olderScaler = scalers.find(
    (other) => other.spec.deployment === name && getCreationOrder(other) < getCreationOrder(scaler),
  );
  return olderScaler
    ? { reason: 'DuplicateScaler', message: `The older WorkerScaler ${olderScaler.metadata.name} scales ${name}.` }
    : null;
}
