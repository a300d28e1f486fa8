import { DecoderProcess, type ProcessOptions } from './decoder-process.ts';
import type { DecodeJob, DecodeOutput, DecoderLimits } from './decoder-protocol.ts';
import { ImageDecodeError } from './image-decode.error.ts';

const MAX_PROCESSES = 2;
/** A queued job is rejected after this many times `decodeMs`. */
const QUEUE_TIMEOUT_FACTOR = 4;
/** The queue has stalled when a job has waited for this fraction of `decodeMs`. */
const STALL_FACTOR = 0.5;
/** A job is ordered as if it had arrived one millisecond later for this much cost. */
const COST_PER_MS = 10_000;

interface QueueOptions extends ProcessOptions {
  /** The number of processes that one host may hold. */
  maxPerHost: number;
  maxWaiting: number;
  /** The CPU time of one job, if less than `decodeMs`. */
  timeoutMs?: number;
}

interface Waiter {
  host: string;
  arrivedAt: number;
  dueAt: number;
  start(): void;
  cancel(): void;
}

/** Decoder processes of one priority. Cheaper jobs go first, and hosts alternate. */
export class DecoderQueue {
  readonly #limits: DecoderLimits;
  readonly #options: QueueOptions;
  /** In order of arrival. */
  readonly #waiting = new Set<Waiter>();
  readonly #hostsByBusyProcess = new Map<DecoderProcess, string>();
  #idle: DecoderProcess[] = [];
  #wasLastJobKilled = false;

  constructor(limits: DecoderLimits, options: QueueOptions) {
    this.#limits = limits;
    this.#options = options;
  }

  decode<Job extends DecodeJob>(host: string, job: Job, cost: number): Promise<DecodeOutput<Job>> {
    return new Promise((resolve, reject) => {
      const dequeue = () => {
        clearTimeout(timer);
        this.#waiting.delete(waiter);
      };
      const arrivedAt = performance.now();
      const waiter: Waiter = {
        host,
        arrivedAt,
        dueAt: arrivedAt + cost / COST_PER_MS,
        start: () => {
          dequeue();
          resolve(this.#run(host, job));
        },
        cancel: () => {
          dequeue();
          reject(new ImageDecodeError('overloaded', 'No decoder process became available in time.'));
        },
      };
      const timer = setTimeout(() => waiter.cancel(), this.#limits.decodeMs * QUEUE_TIMEOUT_FACTOR);
      this.#waiting.add(waiter);
      this.#startWaiting();
      this.#rejectExcess();
    });
  }

  async close(): Promise<void> {
    for (const waiter of this.#waiting) waiter.cancel();
    await Promise.all([...this.#idle, ...this.#hostsByBusyProcess.keys()].map(({ supervisor }) => supervisor.kill()));
  }

  #sortWaiting(lastHost?: string): Waiter[] {
    return [...this.#waiting].sort(
      (a, b) => Number(a.host === lastHost) - Number(b.host === lastHost) || a.dueAt - b.dueAt,
    );
  }

  #startWaiting(lastHost?: string): void {
    for (const waiter of this.#sortWaiting(lastHost)) {
      const busyHosts = [...this.#hostsByBusyProcess.values()];
      if (busyHosts.length >= MAX_PROCESSES) return;
      if (busyHosts.filter((host) => host === waiter.host).length < this.#options.maxPerHost) waiter.start();
    }
  }

  #rejectExcess(): void {
    const [oldest] = this.#waiting;
    if (!oldest || performance.now() - oldest.arrivedAt < this.#limits.decodeMs * STALL_FACTOR) return;
    for (const waiter of this.#sortWaiting().slice(this.#options.maxWaiting)) waiter.cancel();
  }

  async #run<Job extends DecodeJob>(host: string, job: Job): Promise<DecodeOutput<Job>> {
    this.#idle = this.#idle.filter(({ supervisor }) => supervisor.isAlive);
    const decodeMs = this.#options.timeoutMs ?? this.#limits.decodeMs;
    const decoder =
      this.#idle.pop() ?? new DecoderProcess({ ...this.#limits, decodeMs }, this.#options, this.#wasLastJobKilled);
    this.#hostsByBusyProcess.set(decoder, host);
    try {
      return await decoder.decode(job);
    } finally {
      this.#wasLastJobKilled = !decoder.supervisor.isAlive;
      this.#hostsByBusyProcess.delete(decoder);
      this.#idle.push(decoder);
      this.#startWaiting(host);
    }
  }
}
