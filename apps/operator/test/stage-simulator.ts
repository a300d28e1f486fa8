import type { Stage } from '#contracts';
import { decideReplicas, type DecisionResult, type ScalerState } from '../src/decision/decide-replicas.ts';
import type { ScalingPolicy } from '../src/decision/policy.ts';
import type { StoreMetrics, WorkerMetrics } from '../src/signals/pod-metrics.ts';
import { EMPTY_HISTORY, type Observation, addObservation } from '../src/signals/samples.ts';

export const POLICY: ScalingPolicy = {
  stage: 'fetch',
  minReplicas: 1,
  maxReplicas: 50,
  p99TargetSeconds: 1,
  drainSeconds: 60,
  shrinkDelaySeconds: 60,
  paused: false,
};

/** A stage's signals for one 500 ms step. Rates are per pod and second. */
export interface Signals {
  liveRate?: number;
  bulkRate?: number;
  /** The bucket of the live jobs' waits. */
  wait?: number;
  /** The jobs fail, as dead links do. */
  dead?: boolean;
  utilization?: number;
  inFlightCount?: number;
  waiting?: Partial<WorkerMetrics['waiting']>;
  oldest?: number;
  queues?: Partial<Record<`${Stage}.${'live' | 'bulk'}`, number>>;
  store?: Partial<StoreMetrics>;
  missingSource?: 'broker' | 'pod' | 'web';
}

/** Passes signals through the sampling code to decideReplicas and applies the result. Tests set `ready`. */
export class StageSimulator {
  nowMs = 0;
  replicas: number;
  ready: number;
  history = EMPTY_HISTORY;
  state: ScalerState | null = null;
  readonly changes: (DecisionResult & { atMs: number })[] = [];
  readonly policy: ScalingPolicy;
  readonly #counts = {
    liveWaits: new Map<number, number>(),
    bulkStarted: 0,
    done: 0,
    failed: 0,
    preempted: 0,
    deferred: 0,
  };

  constructor(replicas: number, policy: Partial<ScalingPolicy> = {}) {
    this.replicas = this.ready = replicas;
    this.policy = { ...POLICY, ...policy };
  }

  /** Returns the last decision. If `signals` is a function, it receives the elapsed seconds of this call. */
  run(seconds: number, signals: Signals | ((second: number) => Signals)): DecisionResult {
    let decision!: DecisionResult;
    for (let second = 0.5; second <= seconds; second += 0.5) {
      this.nowMs += 500;
      this.history = addObservation(
        this.history,
        this.#observe(typeof signals === 'function' ? signals(second) : signals),
      );
      const { policy, state, nowMs, replicas, ready } = this;
      decision = decideReplicas({
        samples: this.history.samples,
        policy,
        replicaCounts: { replicas, ready },
        state,
        nowMs,
      });
      if (decision.replicas !== replicas) this.changes.push({ ...decision, atMs: nowMs });
      this.state = decision.state;
      this.replicas = decision.replicas;
      this.ready = Math.min(ready, decision.replicas);
    }
    return decision;
  }

  get replicaHistory() {
    return this.changes.map(({ replicas }) => replicas);
  }

  #observe({ liveRate = 0, bulkRate = 0, wait = 0.01, queues = {}, missingSource, ...signals }: Signals): Observation {
    const counts = this.#counts;
    counts.liveWaits.set(wait, (counts.liveWaits.get(wait) ?? 0) + liveRate / 2);
    counts.liveWaits.set(wait / 2, counts.liveWaits.get(wait / 2) ?? 0);
    counts.bulkStarted += bulkRate / 2;
    counts[signals.dead ? 'failed' : 'done'] += (liveRate + bulkRate) / 2;
    const metrics: WorkerMetrics = {
      counters: structuredClone(counts),
      utilization: signals.utilization ?? Math.min(1, (liveRate + bulkRate) / 200),
      inFlightCount: signals.inFlightCount ?? 0,
      waiting: { live: 0, bulk: 0, host: 0, rendererLive: 0, rendererBulk: 0, ...signals.waiting },
      oldestLiveWaitSeconds: signals.oldest ?? 0,
    };
    const lanes = (stage: Stage) => ({ live: queues[`${stage}.live`] ?? 0, bulk: queues[`${stage}.bulk`] ?? 0 });
    const pods = Array.from({ length: this.ready }, (_, pod) =>
      missingSource === 'pod' && pod === 0 ? null : metrics,
    );
    return {
      stage: this.policy.stage,
      atMs: this.nowMs,
      broker:
        missingSource === 'broker' ? null : { fetch: lanes('fetch'), browse: lanes('browse'), render: lanes('render') },
      isScaledToZero: this.replicas === 0,
      pods: new Map(pods.map((pod, uid) => [String(uid), pod])),
      store: missingSource === 'web' ? null : { due: 0, throttled: 0, preempted: 0, ...signals.store },
    };
  }
}
