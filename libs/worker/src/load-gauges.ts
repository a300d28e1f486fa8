import { type Lane, LANES, type Stage } from '#contracts';
import { observeGauge } from '#telemetry';

/** The operator counts only `capacity` as depth, because more pods shorten no other wait. */
export type WaitReason = 'capacity' | 'host' | 'downstream' | 'quarantine';

export interface WorkerLoad {
  capacity: number;
  /** The operator reads `(inFlight - stalled) / capacity` as utilization, so a waiting job must not count here. */
  inFlight: number;
  stalled?: number;
  waiting: Record<Lane, Partial<Record<WaitReason, number>>>;
  /** Of the jobs that wait for capacity. */
  oldestWaitMs: Record<Lane, number>;
}

/** Reports `computeLoad` as the `linkcard_worker_*` gauges. Returns the function that stops them. */
export function observeWorkerLoad(stage: Stage, computeLoad: () => WorkerLoad): () => void {
  // A scrape calls all gauges synchronously, so they share one snapshot until the next microtask.
  let snapshot: WorkerLoad | undefined;
  const getLoad = () => {
    if (!snapshot) queueMicrotask(() => (snapshot = undefined));
    return (snapshot ??= computeLoad());
  };
  const stops = [
    observeGauge('linkcard_worker_capacity', (report) => report(getLoad().capacity, { stage })),
    observeGauge('linkcard_worker_in_flight', (report) => report(getLoad().inFlight, { stage })),
    observeGauge('linkcard_worker_stalled', (report) => {
      const { stalled } = getLoad();
      if (stalled !== undefined) report(stalled, { stage });
    }),
    observeGauge('linkcard_worker_waiting', (report) => {
      const { waiting } = getLoad();
      for (const lane of LANES) {
        for (const [reason, count] of Object.entries(waiting[lane])) report(count, { stage, lane, reason });
      }
    }),
    observeGauge('linkcard_worker_oldest_wait_seconds', (report) => {
      const { oldestWaitMs } = getLoad();
      for (const lane of LANES) report(oldestWaitMs[lane] / 1000, { stage, lane });
    }),
  ];
  return () => stops.forEach((stop) => stop());
}

export const mapLanes = <T>(getValue: (lane: Lane) => T): Record<Lane, T> => ({
  live: getValue('live'),
  bulk: getValue('bulk'),
});
