import { setTimeout as sleep } from 'node:timers/promises';

export interface Backoff {
  initialMs: number;
  maxMs: number;
  /** Defaults to 2. */
  factor?: number;
}

export interface RetryOptions extends Backoff {
  /** Called after each failure. Returning false rethrows `error`. */
  shouldRetry(error: unknown, retryCount: number): boolean;
  /** Aborting it rejects during a delay. */
  signal?: AbortSignal;
}

/** The exponential delay after `retryCount` earlier retries, lengthened by the fraction `jitter`. */
export function getBackoffMs({ initialMs, maxMs, factor = 2 }: Backoff, retryCount: number, jitter = 0): number {
  return Math.min(maxMs, initialMs * factor ** retryCount * (1 + jitter));
}

/** Calls `operation` until it resolves, with exponential backoff. */
export async function retry<T>(operation: () => Promise<T>, options: RetryOptions): Promise<T> {
  for (let retryCount = 0; ; retryCount++) {
    try {
      return await operation();
    } catch (error) {
      if (!options.shouldRetry(error, retryCount)) throw error;
    }
    await sleep(getBackoffMs(options, retryCount), undefined, { signal: options.signal });
  }
}
