import { LaneSemaphore } from '#async';
import type { Lane } from '#contracts';

/** Bounds the pages that are open at once. One host never holds every permit, so its slow pages delay no other. */
export class JobLimiter {
  readonly semaphore: LaneSemaphore;
  readonly #hostCapacity: number;
  readonly #hosts = new Map<string, { semaphore: LaneSemaphore; jobCount: number }>();

  constructor(concurrency: number, hostConcurrency: number) {
    this.semaphore = new LaneSemaphore(concurrency);
    this.#hostCapacity = Math.min(hostConcurrency, Math.ceil(concurrency / 2));
  }

  /** The jobs that wait for their host's permit. */
  countWaitingForHost(lane: Lane): number {
    return this.#hosts.values().reduce((sum, { semaphore }) => sum + semaphore.getWaitingCount(lane), 0);
  }

  /** Rejects with the reason of `signal` if it aborts before `task` starts. */
  async run<T>(host: string, lane: Lane, signal: AbortSignal | undefined, task: () => Promise<T>): Promise<T> {
    const entry = this.#hosts.get(host) ?? { semaphore: new LaneSemaphore(this.#hostCapacity), jobCount: 0 };
    this.#hosts.set(host, entry);
    entry.jobCount++;
    try {
      return await entry.semaphore.run(
        () => this.semaphore.run(task, lane, Date.now(), signal),
        lane,
        Date.now(),
        signal,
      );
    } finally {
      if (--entry.jobCount === 0) this.#hosts.delete(host);
    }
  }
}
