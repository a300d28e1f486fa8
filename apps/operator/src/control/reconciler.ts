import type { V1Deployment } from '@kubernetes/client-node';
import type { KubernetesClient } from '../cluster/kubernetes-client.ts';
import { formatApiError, isConflict } from '../cluster/api-error.ts';
import { getReadyPods, getReadyWebPods } from '../cluster/pods.ts';
import type { WorkerScaler } from '../cluster/worker-scaler.ts';
import { decideReplicas, type ScalerState } from '../decision/decide-replicas.ts';
import type { ReplicaCounts, ScaleDecision } from '../decision/policy.ts';
import type { MetricsCollector } from '../signals/metrics-collector.ts';
import { EMPTY_HISTORY, addObservation } from '../signals/samples.ts';
import { StatusReporter } from './status-reporter.ts';
import { type ScalingBlocker, findConflict } from './conflicts.ts';

const SCALE_RETRY_DELAY_MS = 5000;

/** Reconciles one WorkerScaler: collects metrics, decides, scales and writes the status. */
export class Reconciler {
  #history = EMPTY_HISTORY;
  #state: ScalerState | null = null;
  #scaleError: { blocker: ScalingBlocker; retryAtMs: number } | null = null;
  /** The Deployment's resourceVersion before the last scale request. */
  #replacedVersion: string | undefined;
  readonly #reporter;

  constructor(
    private readonly kubernetes: KubernetesClient,
    private readonly collector: MetricsCollector,
  ) {
    this.#reporter = new StatusReporter(kubernetes);
  }

  async reconcile(uid: string): Promise<void> {
    const { kubernetes } = this;
    const observed = this.#getResources(uid);
    if (observed?.deployment) {
      const { scaler, workers } = observed;
      const observation = await this.collector.collect(
        scaler.spec.stage,
        workers,
        getReadyWebPods(kubernetes.pods.items),
      );
      const isScaledToZero = observed.deployment.spec?.replicas === 0;
      this.#history = addObservation(this.#history, { ...observation, isScaledToZero });
    }

    // Read the caches again: they may have changed during the scrape.
    const found = this.#getResources(uid);
    if (!found || !kubernetes.isSynced || !kubernetes.election.isLeader) return this.#resetState();
    const { scaler, deployment, workers } = found;
    if (deployment && deployment.metadata?.resourceVersion === this.#replacedVersion) return;

    const replicaCounts = { replicas: deployment?.spec?.replicas ?? 0, ready: workers.length };
    const blocker = findConflict(scaler, {
      deployment,
      scalers: kubernetes.scalers.items,
      autoscalers: kubernetes.autoscalers.items,
    });
    if (blocker) this.#resetState();
    const decision = blocker ?? (await this.#applyDecision(scaler, deployment!, replicaCounts));
    if (decision)
      this.#reporter.report(scaler, { replicaCounts, decision, samples: deployment ? this.#history.samples : [] });
  }

  /** Resolves when the pending status and event writes have ended. */
  flush(): Promise<void> {
    return this.#reporter.flush();
  }

  #getResources(uid: string) {
    const scaler = this.kubernetes.scalers.items.find(({ metadata }) => metadata.uid === uid);
    if (!scaler) return null;
    const deployment = this.kubernetes.deployments.items.find(
      ({ metadata }) => metadata?.name === scaler.spec.deployment,
    );
    return { scaler, deployment, workers: deployment ? getReadyPods(deployment, this.kubernetes.pods.items) : [] };
  }

  /** A period without decisions does not count as low load, so the scale-down delay restarts. */
  #resetState(): void {
    this.#state = null;
  }

  /** Returns null on a write conflict. The next reconcile decides again. */
  async #applyDecision(
    scaler: WorkerScaler,
    deployment: V1Deployment,
    replicaCounts: ReplicaCounts,
  ): Promise<ScaleDecision | ScalingBlocker | null> {
    const nowMs = performance.now();
    const { samples } = this.#history;
    const { state, ...decision } = decideReplicas({
      samples,
      policy: scaler.spec,
      replicaCounts,
      state: this.#state,
      nowMs,
    });
    if (decision.replicas !== replicaCounts.replicas) {
      if (this.#scaleError && nowMs < this.#scaleError.retryAtMs) return this.#scaleError.blocker;
      try {
        await this.kubernetes.scale(deployment, decision.replicas);
        this.#replacedVersion = deployment.metadata?.resourceVersion;
      } catch (error) {
        if (isConflict(error)) return null;
        const message = `Could not set ${decision.replicas} replicas. ${formatApiError(error)}`;
        this.#scaleError = { blocker: { reason: 'ScaleFailed', message }, retryAtMs: nowMs + SCALE_RETRY_DELAY_MS };
        this.#resetState();
        return this.#scaleError.blocker;
      }
    }
    this.#state = state;
    return decision;
  }
}
