import {
  AppsV1Api,
  AutoscalingV2Api,
  CoreV1Api,
  CustomObjectsApi,
  KubeConfig,
  type KubernetesListObject,
  type V1Deployment,
} from '@kubernetes/client-node';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { SettingError } from '#config';
import { OperatorSettings } from '../settings.ts';
import { InformerCache } from './informer-cache.ts';
import { LeaderElection } from './leader-election.ts';
import { createLeaseStore } from './lease-store.ts';
import { createRequestOptions, IDENTITY } from './request-options.ts';
import { SCALERS, type ScalerStatus, type WorkerScaler } from './worker-scaler.ts';

export const RELEASE_LABEL = 'app.kubernetes.io/instance';
const FIELD_MANAGER = 'linkcard-operator';
/** The context name that the library falls back to when it finds no kubeconfig. */
const FALLBACK_CONTEXT = 'loaded-context';
const REQUEST_TIMEOUT_MS = 10_000;

const WITH_TIMEOUT = createRequestOptions(() => REQUEST_TIMEOUT_MS);

/** The operator's Kubernetes reads and writes, in the namespace of its context. */
@Injectable()
export class KubernetesClient implements OnApplicationShutdown {
  readonly scalers;
  readonly deployments;
  readonly pods;
  readonly autoscalers;
  readonly election;
  private readonly namespace;
  private readonly core;
  private readonly apps;
  private readonly custom;
  /** Every write uses these options, so none is sent or left pending after this replica's write deadline. */
  private readonly asLeader = createRequestOptions(() => {
    if (!this.election.isLeader) throw new Error('This replica is not the leader.');
    return Math.min(REQUEST_TIMEOUT_MS, this.election.remainingMs);
  });

  constructor({ release, leaseMs }: OperatorSettings) {
    const config = new KubeConfig();
    config.loadFromDefault();
    if (!config.getCurrentCluster() || config.currentContext === FALLBACK_CONTEXT) {
      throw new SettingError(
        'KUBECONFIG',
        'must name a file with a current context, unless the operator runs in a pod',
      );
    }
    const namespace = config.getContextObject(config.currentContext)?.namespace ?? 'default';
    this.namespace = namespace;
    this.core = config.makeApiClient(CoreV1Api);
    this.apps = config.makeApiClient(AppsV1Api);
    this.custom = config.makeApiClient(CustomObjectsApi);
    const autoscaling = config.makeApiClient(AutoscalingV2Api);
    const leaseStore = createLeaseStore(config, namespace, `${release ?? 'linkcard'}-operator-leader`);
    this.election = new LeaderElection(leaseStore, IDENTITY, leaseMs);

    const buildPath = (api: string, plural: string) => `/${api}/namespaces/${namespace}/${plural}`;
    const releaseSelector = { labelSelector: release && `${RELEASE_LABEL}=${release}` };
    this.scalers = new InformerCache(
      config,
      buildPath(`apis/${SCALERS.group}/${SCALERS.version}`, SCALERS.plural),
      {},
      () => this.listScalers(),
    );
    this.deployments = new InformerCache(config, buildPath('apis/apps/v1', 'deployments'), releaseSelector, () =>
      this.apps.listNamespacedDeployment({ namespace, ...releaseSelector }, WITH_TIMEOUT),
    );
    this.pods = new InformerCache(config, buildPath('api/v1', 'pods'), releaseSelector, () =>
      this.core.listNamespacedPod({ namespace, ...releaseSelector }, WITH_TIMEOUT),
    );
    this.autoscalers = new InformerCache(config, buildPath('apis/autoscaling/v2', 'horizontalpodautoscalers'), {}, () =>
      autoscaling.listNamespacedHorizontalPodAutoscaler({ namespace }, WITH_TIMEOUT),
    );
  }

  /** True if every informer is synced with the API server. */
  get isSynced(): boolean {
    return this.informers.every((informer) => informer.isSynced);
  }

  /** Rejects with HTTP 409 if the Deployment's resourceVersion has changed. */
  async scale({ metadata }: V1Deployment, replicas: number): Promise<void> {
    const target = { name: metadata!.name!, namespace: this.namespace };
    const body = { metadata: { ...target, resourceVersion: metadata!.resourceVersion }, spec: { replicas } };
    await this.apps.replaceNamespacedDeploymentScale({ ...target, fieldManager: FIELD_MANAGER, body }, this.asLeader);
  }

  async writeStatus({ metadata }: WorkerScaler, status: ScalerStatus): Promise<void> {
    const body = [{ op: 'add', path: '/status', value: status }];
    const target = { ...SCALERS, namespace: this.namespace, name: metadata.name };
    await this.custom.patchNamespacedCustomObjectStatus(
      { ...target, fieldManager: FIELD_MANAGER, body },
      this.asLeader,
    );
  }

  async recordEvent(scaler: WorkerScaler, event: { type: 'Normal' | 'Warning'; reason: string; message: string }) {
    const { namespace } = this;
    const { name, uid } = scaler.metadata;
    const now = new Date();
    const body = {
      ...event,
      metadata: { generateName: `${name}-` },
      involvedObject: { apiVersion: scaler.apiVersion, kind: scaler.kind, namespace, name, uid },
      source: { component: FIELD_MANAGER },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    await this.core.createNamespacedEvent({ namespace, body }, this.asLeader);
  }

  async onApplicationShutdown(): Promise<void> {
    for (const informer of this.informers) informer.stop();
    await this.election.stop();
  }

  private get informers() {
    return [this.scalers, this.deployments, this.pods, this.autoscalers];
  }

  private listScalers(): Promise<KubernetesListObject<WorkerScaler>> {
    const request = { ...SCALERS, namespace: this.namespace };
    return this.custom.listNamespacedCustomObject(request, WITH_TIMEOUT) as Promise<KubernetesListObject<WorkerScaler>>;
  }
}
