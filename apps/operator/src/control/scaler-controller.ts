import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { log } from '#telemetry';
import { KubernetesClient, RELEASE_LABEL } from '../cluster/kubernetes-client.ts';
import type { WorkerScaler } from '../cluster/worker-scaler.ts';
import { OperatorSettings } from '../settings.ts';
import { MetricsCollector } from '../signals/metrics-collector.ts';
import { Reconciler } from './reconciler.ts';
import { observeScalers } from './scaler-gauges.ts';

/** Runs one Reconciler for each WorkerScaler, in the leader only. A slow reconcile delays only its own scaler. */
@Injectable()
export class ScalerController implements OnApplicationBootstrap, OnModuleDestroy {
  private reconcilers = new Map<string, Reconciler>();
  private readonly runningReconciles = new Map<string, Promise<void>>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly settings: OperatorSettings,
    private readonly kubernetes: KubernetesClient,
    private readonly collector: MetricsCollector,
  ) {}

  onApplicationBootstrap(): void {
    observeScalers(this.kubernetes.election, () => this.getManagedScalers());
    this.timer = setInterval(() => this.reconcileAll(), this.settings.intervalMs);
  }

  async onModuleDestroy(): Promise<void> {
    clearInterval(this.timer);
    await Promise.all(this.runningReconciles.values());
    await Promise.all(this.reconcilers.values().map((reconciler) => reconciler.flush()));
  }

  private reconcileAll(): void {
    const reconcilers = new Map<string, Reconciler>();
    for (const { metadata, spec } of this.getManagedScalers()) {
      const { uid } = metadata;
      const reconciler = this.reconcilers.get(uid) ?? new Reconciler(this.kubernetes, this.collector);
      reconcilers.set(uid, reconciler);
      if (this.runningReconciles.has(uid)) continue;
      const reconcile = reconciler
        .reconcile(uid)
        .catch((err: unknown) => log.error({ err, ...spec }, 'reconcile failed'));
      this.runningReconciles.set(
        uid,
        reconcile.finally(() => this.runningReconciles.delete(uid)),
      );
    }
    this.reconcilers = reconcilers;
  }

  /** A follower has none and keeps no state, so a new leader restarts each scale-down delay. */
  private getManagedScalers(): WorkerScaler[] {
    const { election, scalers } = this.kubernetes;
    return election.isLeader ? scalers.items.filter((scaler) => this.belongsToRelease(scaler)) : [];
  }

  /** Another Helm release in the namespace has its own operator and broker. */
  private belongsToRelease({ metadata }: WorkerScaler): boolean {
    const owner = metadata.labels?.[RELEASE_LABEL];
    return !owner || !this.settings.release || owner === this.settings.release;
  }
}
