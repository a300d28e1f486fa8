import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '#sdk';

/** Long enough for a server to restart. */
const OUTAGE_MS = 60_000;
const MAX_DELAY_SECONDS = 10;

interface RetryRequestOptions {
  /** Called after each `ApiError`. */
  isTransient(error: ApiError): boolean;
  onFirstRetry?(error: ApiError): void;
  signal?: AbortSignal;
}

/** Repeats a request after the server's Retry-After, for up to OUTAGE_MS. A rate limit has no such deadline. */
export async function retryRequest<T>(call: () => Promise<T>, options: RetryRequestOptions): Promise<T> {
  const deadline = Date.now() + OUTAGE_MS;
  for (let retryCount = 0; ; retryCount++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ApiError) || !options.isTransient(error)) throw error;
      if (error.status !== 429 && Date.now() > deadline) throw error;
      if (retryCount === 0) options.onFirstRetry?.(error);
      const delayMs = 1000 * Math.min(error.retryAfterSeconds ?? 1, MAX_DELAY_SECONDS);
      await sleep(delayMs, undefined, { signal: options.signal });
    }
  }
}
