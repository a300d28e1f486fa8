import { sumBy } from '../../apps/operator/src/signals/histogram.ts';
import { Fetchers, type PodModel } from './fetchers.ts';
import { type Load, TICK_SECONDS } from './loads.ts';
import { POLICY, type Scaler } from './scalers.ts';

const TICKS_PER_SECOND = 1 / TICK_SECONDS;

export interface Score {
  /** Seconds in which the p99 of queue wait, or the oldest job's age, exceeded the target. */
  secondsOver: number;
  /** Includes pods that are still starting. */
  replicaSeconds: number;
  shed: number;
  resizes: number;
}

export interface Run extends Score {
  /** One for each second. */
  trace: { replicas: number; waitSeconds: number }[];
  /** From a bulk import's arrival to the start of its last job. Infinity if it did not finish, and 0 without one. */
  importSeconds: number;
}

/** From the exact waits, not from the buckets that the operator reads. */
export function getExactP99(waits: Fetchers['waits']): number {
  let above = 0.01 * sumBy(waits, ({ count }) => count);
  return waits.toSorted((a, b) => b.seconds - a.seconds).find(({ count }) => (above -= count) < 0)?.seconds ?? 0;
}

export function simulate(load: Load, model: PodModel, scaler: Scaler): Run {
  const fetchers = new Fetchers(model, load.startReplicas);
  fetchers.recordsPodMetrics = scaler.readsPodMetrics;
  const trace: Run['trace'] = [];
  let waits: Fetchers['waits'] = [];
  let nextDecisionTick = (scaler.offsetSeconds ?? 0) * TICKS_PER_SECOND;
  let resizes = 0;
  let importTicks = 0;
  for (const [tick, arrivals] of load.ticks.entries()) {
    fetchers.advance(arrivals);
    if (fetchers.bulk > 0) importTicks++;
    waits.push(...fetchers.waits);
    if (tick >= nextDecisionTick) {
      nextDecisionTick += scaler.intervalSeconds * TICKS_PER_SECOND;
      const replicas = scaler.getDesiredReplicas(fetchers);
      if (replicas !== fetchers.replicas) resizes++;
      fetchers.replicas = replicas;
    }
    if ((tick + 1) % TICKS_PER_SECOND !== 0) continue;
    trace.push({ replicas: fetchers.replicas, waitSeconds: Math.max(getExactP99(waits), fetchers.oldestWait) });
    waits = [];
  }
  const importSeconds = fetchers.bulk > 0 ? Infinity : importTicks * TICK_SECONDS;
  return { ...scoreTrace(trace), shed: fetchers.shed, resizes, trace, importSeconds };
}

export function scoreTrace(trace: Run['trace']) {
  return {
    secondsOver: trace.filter(({ waitSeconds }) => waitSeconds > POLICY.p99TargetSeconds).length,
    replicaSeconds: sumBy(trace, ({ replicas }) => replicas),
  };
}

export function sumScores(scores: Score[]): Score {
  const sum = (field: keyof Score) => sumBy(scores, (score) => score[field]);
  return {
    secondsOver: sum('secondsOver'),
    replicaSeconds: sum('replicaSeconds'),
    shed: sum('shed'),
    resizes: sum('resizes'),
  };
}
