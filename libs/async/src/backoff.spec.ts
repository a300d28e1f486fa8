import { jest } from '@jest/globals';
import { getBackoffMs, retry } from './backoff.ts';

test('the delay grows by the factor, and jitter never takes it past maxMs', () => {
  const backoff = { initialMs: 100, maxMs: 1000, factor: 3 };
  expect([0, 1, 2, 3, 5000].map((count) => getBackoffMs(backoff, count))).toEqual([100, 300, 900, 1000, 1000]);
  expect([0, 2].map((count) => getBackoffMs(backoff, count, 0.5))).toEqual([150, 1000]);
});

test('retry stops at the first success, when shouldRetry returns false, or on abort', async () => {
  const error = new Error('unavailable');
  const options = { initialMs: 1, maxMs: 1, shouldRetry: (_: unknown, retryCount: number) => retryCount < 2 };
  await expect(retry(jest.fn(async () => 7).mockRejectedValueOnce(error), options)).resolves.toBe(7);
  const fail = jest.fn(() => Promise.reject(error));
  await expect(retry(fail, options)).rejects.toBe(error);
  expect(fail).toHaveBeenCalledTimes(3);
  await expect(retry(fail, { ...options, signal: AbortSignal.abort() })).rejects.toThrow('aborted');
});
