import { getBackoffMs } from '#async';
import { type Environment, integerSchema, readSetting } from '#config';

/** A site whose Retry-After exceeds `maxMs` fails at once, so that the caller gets a result. */
const BACKOFF = { initialMs: 500, factor: 3, maxMs: 600_000 };

export function readMaxRetries(env: Environment, defaultCount = 2): number {
  return readSetting(env, 'LINKCARD_RETRIES', integerSchema(0, 10).default(defaultCount));
}

/**
 * The delay before the next attempt, or null if the error is final.
 * @param retryAfterMs null or undefined for a permanent error
 * @param jitter from 0 to 1
 */
export function getRetryDelayMs(
  retryAfterMs: number | null | undefined,
  retryCount: number,
  maxRetries: number,
  jitter: number,
): number | null {
  if (typeof retryAfterMs !== 'number' || retryAfterMs > BACKOFF.maxMs || retryCount >= maxRetries) return null;
  return Math.max(retryAfterMs, getBackoffMs(BACKOFF, retryCount, jitter));
}
