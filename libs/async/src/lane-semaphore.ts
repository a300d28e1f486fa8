import type { Lane } from '#contracts';

interface Waiter {
  since: number;
  admit(): void;
}

/** After this many consecutive live permits, a bulk waiter gets one, so that its lease does not expire. */
const MAX_CONSECUTIVE_LIVE = 16;

/** A semaphore that prefers live waiters, and reserves the last of several permits for them. FIFO within a lane. */
export class LaneSemaphore {
  readonly capacity: number;
  private readonly held = { live: 0, bulk: 0 };
  private readonly queues: Record<Lane, Waiter[]> = { live: [], bulk: [] };
  private consecutiveLive = 0;

  constructor(capacity: number) {
    this.capacity = capacity;
  }

  /** `since` is when the wait began, in epoch milliseconds. Rejects with the reason of `signal` if it aborts first. */
  acquire(lane: Lane, since = Date.now(), signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = () => {
        this.queues[lane] = this.queues[lane].filter((waiter) => waiter.admit !== admit);
        reject(signal!.reason as Error);
      };
      const admit = () => {
        signal?.removeEventListener('abort', cancel);
        resolve();
      };
      signal?.addEventListener('abort', cancel);
      this.queues[lane].push({ since, admit });
      this.admitWaiting();
    });
  }

  release(lane: Lane): void {
    this.held[lane]--;
    this.admitWaiting();
  }

  /** Holds a permit until `task` settles. */
  async run<T>(task: () => Promise<T>, lane: Lane = 'live', since?: number, signal?: AbortSignal): Promise<T> {
    await this.acquire(lane, since, signal);
    try {
      return await task();
    } finally {
      this.release(lane);
    }
  }

  /** Releases a held permit until `promise` settles. */
  releaseWhile<T>(lane: Lane, promise: Promise<T>): Promise<T> {
    this.release(lane);
    return promise.finally(() => this.acquire(lane));
  }

  getWaitingCount(lane: Lane): number {
    return this.queues[lane].length;
  }

  getQueueState(lane: Lane, now: number): { count: number; oldestMs: number } {
    const queue = this.queues[lane];
    return { count: queue.length, oldestMs: queue.reduce((max, { since }) => Math.max(max, now - since), 0) };
  }

  private admitWaiting(): void {
    for (let lane = this.selectLane(); lane; lane = this.selectLane()) {
      this.consecutiveLive = lane === 'live' && this.queues.bulk.length > 0 ? this.consecutiveLive + 1 : 0;
      this.held[lane]++;
      this.queues[lane].shift()!.admit();
    }
  }

  private selectLane(): Lane | null {
    const { held, queues, capacity } = this;
    if (held.live + held.bulk >= capacity) return null;
    const canStartBulk = queues.bulk.length > 0 && held.bulk < Math.max(1, capacity - 1);
    if (canStartBulk && (queues.live.length === 0 || this.consecutiveLive >= MAX_CONSECUTIVE_LIVE)) return 'bulk';
    return queues.live.length > 0 ? 'live' : null;
  }
}
