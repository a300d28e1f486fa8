import { sumBy } from '../../apps/operator/src/signals/histogram.ts';
import type { WorkerMetrics } from '../../apps/operator/src/signals/pod-metrics.ts';
import type { Observation } from '../../apps/operator/src/signals/samples.ts';
import { WAIT_BUCKETS } from '../../libs/telemetry/src/metrics.ts';
import { type Arrivals, TICK_SECONDS } from './loads.ts';

export interface PodModel {
  /** Cards a second on one core. */
  rate: number;
  /** The CPU time of a dead link, as a fraction of a card's. */
  deadCost: number;
  /** From a scale-up until the pod takes work. */
  startSeconds: number;
  /** How long a card that succeeds is in flight. The default is FETCH_SECONDS. */
  fetchSeconds?: number;
}

/** The chart's probes can take this long to find a pod ready, and the operator reads only ready pods. */
export const PROBE_SECONDS = 5;
/** The product's defaults. */
export const SHED_AFTER_SECONDS = 5;
const TIMEOUT_TICKS = 8 / TICK_SECONDS;
const POD_PREFETCH = { live: 64, bulk: 32 };
/** The formula's queue is unbounded at 1, where the model's own queue takes over. */
const MAX_QUEUEING_UTILIZATION = 0.9;
const BULK_IN_BROKER = 64;
const UTILIZATION_TICKS = 2 / TICK_SECONDS;
const FETCH_SECONDS = 0.3;

class Pod {
  readonly counters = { liveWaits: new Map<number, number>(), bulkStarted: 0, done: 0, failed: 0 };
  readonly uid: string;
  readonly servesFrom: number;
  utilization = 0;
  busyTicks = 0;

  constructor(uid: string, servesFrom: number) {
    this.uid = uid;
    this.servesFrom = servesFrom;
  }
}

/** Fetchers that are bound by CPU and share one queue. Jobs of one tick move together, so counts can be fractions. */
export class Fetchers {
  now = 0;
  shed = 0;
  /** Most of a tick's cost. `observe` needs it. */
  recordsPodMetrics = true;
  bulk = 0;
  /** The waits of the live jobs that started in the last tick. */
  waits: { seconds: number; count: number }[] = [];
  readonly #model: PodModel;
  #pods: Pod[] = [];
  #createdPodCount = 0;
  #tick = 0;
  /** Cards that succeed, by the tick in which they started, while they are in flight. */
  readonly #fetching: number[];
  readonly #queue: { at: number; count: number; deadShare: number }[] = [];
  /** Dead links by the tick in which they started, until they time out. */
  readonly #stalled = Array<number>(TIMEOUT_TICKS).fill(0);

  constructor(model: PodModel, replicas: number) {
    this.#model = model;
    this.#fetching = Array<number>(Math.round((model.fetchSeconds ?? FETCH_SECONDS) / TICK_SECONDS)).fill(0);
    this.#resize(replicas, -Infinity);
  }

  get replicas(): number {
    return this.#pods.length;
  }

  set replicas(count: number) {
    this.#resize(count, this.now + this.#model.startSeconds);
  }

  get live(): number {
    return sumBy(this.#queue, ({ count }) => count);
  }

  get inFlight(): number {
    return sumBy([...this.#stalled, ...this.#fetching], (count) => count);
  }

  /** The mean length of each pod's M/D/1 queue. Random arrivals cause it within a tick, where the model has no queue. */
  get brieflyWaiting(): number {
    const servingCount = this.#pods.filter((pod) => pod.servesFrom <= this.now).length;
    const capacity = servingCount * this.#model.rate * TICK_SECONDS * this.#fetching.length;
    const utilization = Math.min(MAX_QUEUEING_UTILIZATION, sumBy(this.#fetching, (count) => count) / capacity);
    return (servingCount * utilization ** 2) / (2 * (1 - utilization));
  }

  get oldestWait(): number {
    return this.now - (this.#queue[0]?.at ?? this.now);
  }

  advance({ good, dead, bulk }: Arrivals): void {
    this.now = ++this.#tick * TICK_SECONDS;
    this.bulk += bulk;
    if (this.oldestWait > SHED_AFTER_SECONDS) this.shed += good + dead;
    else if (good + dead > 0) this.#queue.push({ at: this.now, count: good + dead, deadShare: dead / (good + dead) });

    const serving = this.#pods.filter((pod) => pod.servesFrom <= this.now);
    const capacity = serving.length * this.#model.rate * TICK_SECONDS;
    const { remainingCapacity, goodStarted, deadStarted } = this.#startLive(capacity);
    const bulkStarted = Math.min(this.bulk, remainingCapacity);
    this.bulk -= bulkStarted;
    const done = goodStarted + bulkStarted;
    this.#fetching.push(done);
    this.#fetching.shift();
    this.#stalled.push(deadStarted);
    const failed = this.#stalled.shift()!;

    if (!this.recordsPodMetrics) return;
    for (const pod of serving) {
      const { counters } = pod;
      for (const { seconds, count } of this.waits) {
        const bound = WAIT_BUCKETS.find((bound) => seconds <= bound) ?? Infinity;
        counters.liveWaits.set(bound, (counters.liveWaits.get(bound) ?? 0) + count / serving.length);
      }
      counters.bulkStarted += bulkStarted / serving.length;
      counters.done += done / serving.length;
      counters.failed += failed / serving.length;
      pod.busyTicks += 1 - (remainingCapacity - bulkStarted) / capacity;
      if (this.#tick % UTILIZATION_TICKS === 0)
        [pod.utilization, pod.busyTicks] = [pod.busyTicks / UTILIZATION_TICKS, 0];
    }
  }

  /** Returns the metrics that the broker, the ready pods and web would report. */
  observe(): Observation {
    const serving = this.#pods.filter((pod) => pod.servesFrom <= this.now);
    const live = Math.min(this.live, POD_PREFETCH.live * serving.length);
    const bulk = Math.min(this.bulk, POD_PREFETCH.bulk * serving.length);
    const readyBulk = Math.min(this.bulk - bulk, BULK_IN_BROKER);
    const getPodMetrics = ({ counters, utilization }: Pod): WorkerMetrics => ({
      counters: { ...counters, liveWaits: new Map(counters.liveWaits), preempted: 0, deferred: 0 },
      utilization,
      inFlightCount: 0,
      waiting: { live: live / serving.length, bulk: bulk / serving.length, host: 0, rendererLive: 0, rendererBulk: 0 },
      oldestLiveWaitSeconds: this.oldestWait,
    });
    const ready = serving.filter((pod) => pod.servesFrom + PROBE_SECONDS <= this.now);
    return {
      stage: 'fetch',
      atMs: Math.round(this.now * 1000),
      broker: { fetch: { live: this.live - live, bulk: readyBulk }, render: { live: 0, bulk: 0 } },
      pods: new Map(ready.map((pod) => [pod.uid, getPodMetrics(pod)])),
      store: { due: this.bulk - bulk - readyBulk, throttled: 0, preempted: 0 },
    };
  }

  #startLive(capacity: number) {
    const result = { remainingCapacity: capacity, goodStarted: 0, deadStarted: 0 };
    this.waits = [];
    for (let head = this.#queue[0]; head && result.remainingCapacity > 1e-9; head = this.#queue[0]) {
      const cost = 1 - head.deadShare * (1 - this.#model.deadCost);
      const count = Math.min(head.count, result.remainingCapacity / cost);
      result.remainingCapacity = Math.max(0, result.remainingCapacity - count * cost);
      result.goodStarted += count * (1 - head.deadShare);
      result.deadStarted += count * head.deadShare;
      this.waits.push({ seconds: this.now - head.at, count });
      head.count -= count;
      if (head.count < 1e-9) this.#queue.shift();
    }
    return result;
  }

  /** As in Kubernetes, the newest pods go first. */
  #resize(count: number, servesFrom: number): void {
    this.#pods = this.#pods.slice(0, count);
    while (this.#pods.length < count) this.#pods.push(new Pod(String(++this.#createdPodCount), servesFrom));
  }
}
