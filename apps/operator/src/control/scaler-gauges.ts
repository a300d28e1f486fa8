import { observeGauge, type Report } from '#telemetry';
import type { LeaderElection } from '../cluster/leader-election.ts';
import type { ScalerStatus, WorkerScaler } from '../cluster/worker-scaler.ts';

/** Reports the leadership, and the status of each scaler that `getScalers` returns. */
export function observeScalers(election: LeaderElection, getScalers: () => WorkerScaler[]): void {
  const reportEach = (read: (status: ScalerStatus, report: Report) => void) => (report: Report) => {
    for (const { metadata, status } of getScalers())
      if (status) read(status, (value, labels) => report(value, { scaler: metadata.name, ...labels }));
  };
  observeGauge('linkcard_operator_leader', (report) => report(Number(election.isLeader)));
  observeGauge(
    'linkcard_scaler_depth',
    reportEach(({ depth }, report) => report(depth)),
  );
  observeGauge(
    'linkcard_scaler_reason',
    reportEach(({ reason }, report) => report(1, { reason })),
  );
  observeGauge(
    'linkcard_scaler_replicas',
    reportEach(({ replicas, readyReplicas }, report) => {
      report(replicas, { state: 'desired' });
      report(readyReplicas, { state: 'ready' });
    }),
  );
}
