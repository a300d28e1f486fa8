import type { V1Deployment, V1LabelSelector, V1Pod } from '@kubernetes/client-node';

function matchesSelector(labels: Record<string, string>, { matchLabels = {}, matchExpressions = [] }: V1LabelSelector) {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labels[key];
      const found = value !== undefined && (values?.includes(value) ?? true);
      return found === (operator === 'In' || operator === 'Exists');
    })
  );
}

function filterReadyPods(pods: V1Pod[], selector: V1LabelSelector): V1Pod[] {
  return pods.filter(
    ({ metadata, status }) =>
      matchesSelector(metadata?.labels ?? {}, selector) &&
      !metadata?.deletionTimestamp &&
      status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True'),
  );
}

export const getReadyPods = (deployment: V1Deployment, pods: V1Pod[]) =>
  filterReadyPods(pods, deployment.spec!.selector);

export const getReadyWebPods = (pods: V1Pod[]) =>
  filterReadyPods(pods, {
    matchLabels: { 'app.kubernetes.io/name': 'linkcard', 'app.kubernetes.io/component': 'web' },
  });

/** Null unless the pod has an address and a port named "metrics". */
export function getMetricsUrl({ spec, status }: V1Pod): string | null {
  const port = spec?.containers.flatMap(({ ports }) => ports ?? []).find(({ name }) => name === 'metrics');
  const address = status?.podIP;
  if (!port || !address) return null;
  return `http://${address.includes(':') ? `[${address}]` : address}:${port.containerPort}/metrics`;
}
