import { setTimeout as sleep } from 'node:timers/promises';
import { type FetchJob, renderOptionsSchema } from '#contracts';
import { WAIT_BUCKETS } from '../../../libs/telemetry/src/metrics.ts';
import { type PodModel, SHED_AFTER_SECONDS } from '../fetchers.ts';
import { getExactP99, type Run } from '../simulate.ts';
import type { JobQueue } from './round-robin-queue.ts';

/** A real fetcher prefetches about 0.4 s of work. */
const PREFETCH_SECONDS = 0.4;
export const TTL_MS = 600_000;
const JOB = { url: '', language: 'en', renderOptions: renderOptionsSchema.parse({}), wasPreempted: false };
const LEASE = { generation: 1, lane: 'live', suspect: false, traceparent: null } as const;

/** A fetcher whose CPU time and fetch time are timers. It takes jobs after the model's start time. */
class TimerWorker {
  readonly #pool: WorkerPool;
  readonly #startTimer: NodeJS.Timeout;
  readonly #waitCounts = new Map([...WAIT_BUCKETS, Infinity].map((bound) => [bound, 0]));
  readonly #waitingJobs = new Set<FetchJob>();
  #subscription: ReturnType<JobQueue['consume']> | undefined;
  #freeAtMs = 0;
  #startedCount = 0;
  #doneCount = 0;
  #utilization = { value: 0, atMs: Date.now(), startedCount: 0 };

  constructor(pool: WorkerPool, startMs: number) {
    this.#pool = pool;
    const prefetch = Math.ceil(PREFETCH_SECONDS * pool.model.rate);
    this.#startTimer = setTimeout(() => {
      this.#subscription = pool.queue.consume(prefetch, (job) => this.#handle(job));
    }, startMs);
  }

  async stop(): Promise<void> {
    clearTimeout(this.#startTimer);
    await this.#subscription?.drain();
  }

  /** The series that the operator reads. As in the product, utilization covers the last complete 2 s. */
  formatMetrics(): string {
    const now = Date.now();
    const { atMs, startedCount } = this.#utilization;
    if (now - atMs >= 2000) {
      const value = (1000 * (this.#startedCount - startedCount)) / this.#pool.model.rate / (now - atMs);
      this.#utilization = { value, atMs: now, startedCount: this.#startedCount };
    }
    const labels = 'stage="fetch",lane="live"';
    const oldestSentAt = this.#waitingJobs.values().next().value?.lease.sentAt ?? now;
    let cumulativeCount = 0;
    return [
      'linkcard_worker_capacity{stage="fetch"} 1000',
      `linkcard_event_loop_utilization ${this.#utilization.value}`,
      `linkcard_worker_jobs_total{stage="fetch",outcome="done"} ${this.#doneCount}`,
      `linkcard_worker_waiting{${labels},reason="capacity"} ${this.#waitingJobs.size}`,
      `linkcard_worker_oldest_wait_seconds{${labels}} ${(now - oldestSentAt) / 1000}`,
      ...this.#waitCounts.entries().map(([bound, count]) => {
        cumulativeCount += count;
        return `linkcard_queue_wait_seconds_bucket{${labels},le="${bound === Infinity ? '+Inf' : bound}"} ${cumulativeCount}`;
      }),
    ].join('\n');
  }

  async #handle(job: FetchJob): Promise<void> {
    const { model } = this.#pool;
    // Scheduled from the previous job's end, so that late timers do not lower the rate.
    const delayMs = this.#freeAtMs - Date.now();
    this.#freeAtMs = Math.max(this.#freeAtMs, Date.now()) + 1000 / model.rate;
    this.#waitingJobs.add(job);
    if (delayMs > 0) await sleep(delayMs);
    this.#waitingJobs.delete(job);

    const waitSeconds = this.#pool.recordStart(job);
    const bound = WAIT_BUCKETS.find((bound) => waitSeconds <= bound) ?? Infinity;
    this.#waitCounts.set(bound, this.#waitCounts.get(bound)! + 1);
    this.#startedCount++;
    // Acknowledged at its start, which frees the prefetch slot as a real fetcher does.
    setTimeout(() => {
      this.#doneCount++;
      this.#pool.inFlightCount--;
    }, 1000 * model.fetchSeconds);
  }
}

/** One Deployment's workers and their queue, scored as in the simulation. */
export class WorkerPool {
  readonly queue: JobQueue;
  readonly model: Required<PodModel>;
  readonly workers: TimerWorker[];
  readonly trace: Run['trace'] = [];
  inFlightCount = 0;
  shedCount = 0;
  resizeCount = 0;
  /** The send time of each job that has not started, oldest first. */
  readonly #sendTimes = new Map<string, number>();
  #waits: { seconds: number; count: number }[] = [];
  #jobCount = 0;

  constructor(queue: JobQueue, model: Required<PodModel>, replicas: number) {
    this.queue = queue;
    this.model = model;
    this.workers = Array.from({ length: replicas }, () => new TimerWorker(this, 0));
  }

  get waitingCount(): number {
    return this.#sendTimes.size;
  }

  /** As in Kubernetes, the newest pods go first. */
  async resize(replicas: number): Promise<void> {
    this.resizeCount++;
    while (this.workers.length < replicas) this.workers.push(new TimerWorker(this, 1000 * this.model.startSeconds));
    await Promise.all(this.workers.splice(replicas).map((worker) => worker.stop()));
  }

  async publishJobs(count: number): Promise<void> {
    if (this.#oldestWaitSeconds > SHED_AFTER_SECONDS) return void (this.shedCount += count);
    const sentAt = Date.now();
    const published = Array.from({ length: count }, () => {
      const lease = { ...LEASE, cardId: String(this.#jobCount++), sentAt, leaseEndsAt: sentAt + TTL_MS };
      this.#sendTimes.set(lease.cardId, sentAt);
      return Promise.resolve(this.queue.publish({ ...JOB, lease }));
    });
    await Promise.all(published);
  }

  /** Returns the job's queue wait, in seconds. */
  recordStart({ lease }: FetchJob): number {
    const seconds = (Date.now() - lease.sentAt) / 1000;
    this.#sendTimes.delete(lease.cardId);
    this.#waits.push({ seconds, count: 1 });
    this.inFlightCount++;
    return seconds;
  }

  recordSecond(): void {
    const waitSeconds = Math.max(getExactP99(this.#waits), this.#oldestWaitSeconds);
    this.trace.push({ replicas: this.workers.length, waitSeconds });
    this.#waits = [];
  }

  get #oldestWaitSeconds(): number {
    const now = Date.now();
    return (now - (this.#sendTimes.values().next().value ?? now)) / 1000;
  }
}
