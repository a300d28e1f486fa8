import { HPA_BEHAVIORS, type HpaConfig, POLICY } from '../scalers.ts';

export function buildLabels(release: string, component: string) {
  return {
    'app.kubernetes.io/name': 'linkcard',
    'app.kubernetes.io/instance': release,
    'app.kubernetes.io/component': component,
  };
}

export function buildDeployment(name: string, replicas: number) {
  const labels = buildLabels(name, 'fetcher');
  const template = { metadata: { labels }, spec: { containers: [{ name: 'fetcher', image: 'linkcard' }] } };
  const spec = { replicas, selector: { matchLabels: labels }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, labels }, spec };
}

export function buildWorkerScaler(name: string) {
  const metadata = { name, labels: buildLabels(name, 'fetcher') };
  const spec = { ...POLICY, deployment: name };
  return { apiVersion: 'linkcard.example/v1alpha1', kind: 'WorkerScaler', metadata, spec };
}

/** Its external metric has the Deployment's name. */
export function buildHpa(name: string, { target, behavior }: HpaConfig) {
  const { maxAddedPods, stabilizationSeconds } = HPA_BEHAVIORS[behavior];
  const policies = [
    { type: 'Percent', value: 100, periodSeconds: 15 },
    { type: 'Pods', value: maxAddedPods, periodSeconds: 15 },
  ];
  const external = { metric: { name }, target: { type: 'AverageValue', averageValue: String(target) } };
  const spec = {
    scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name },
    minReplicas: POLICY.minReplicas,
    maxReplicas: POLICY.maxReplicas,
    metrics: [{ type: 'External', external }],
    behavior: { scaleUp: { policies }, scaleDown: { stabilizationWindowSeconds: stabilizationSeconds } },
  };
  return { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler', metadata: { name }, spec };
}
