import { jest } from '@jest/globals';
import { Quarantine } from './quarantine.ts';

let quarantine: Quarantine;
const recordOverruns = (count: number) => Array.from({ length: count }, () => quarantine.recordOverrun('key'));
/** Resolves to the delay, on the fake clock. */
function requestCall(client = 'a') {
  const requestedAt = Date.now();
  return quarantine.runAfterCooldown(client, 'key', () => Promise.resolve(Date.now() - requestedAt));
}

beforeEach(() => {
  jest.useFakeTimers();
  quarantine = new Quarantine();
});
afterEach(() => jest.useRealTimers());

test.each([
  [1, 0],
  [2, 5000],
  [3, 10_000],
  [4, 20_000],
  [50, 20_000],
])('after %i consecutive overruns, a call waits %i ms', async (overrunCount, expectedMs) => {
  recordOverruns(overrunCount);
  const call = requestCall();
  await jest.runAllTimersAsync();
  expect(await call).toBe(expectedMs);
});

test('a further overrun does not extend the wait of a call', async () => {
  recordOverruns(2);
  const call = requestCall();
  await jest.advanceTimersByTimeAsync(4000);
  recordOverruns(1);
  await jest.runAllTimersAsync();
  expect(await call).toBe(5000);
});

test('a release ends the waits, and resets the cooldown', async () => {
  recordOverruns(4);
  const call = requestCall();
  quarantine.release('key');
  expect([await call, quarantine.has('key')]).toEqual([0, false]);
  recordOverruns(1);
  expect(await requestCall()).toBe(0);
});

test("calls beyond a client's share or the total are rejected as transient", async () => {
  recordOverruns(3);
  const results = Promise.allSettled([...'aaaaabbbb'].map((client) => requestCall(client)));
  await jest.runAllTimersAsync();
  const retryDelays = (await results).map((result) => result.status === 'rejected' && result.reason.retryAfterMs);
  expect(retryDelays).toEqual([false, false, false, false, 10_000, false, false, false, 10_000]);
  expect(await requestCall()).toBe(0);
});

test('a client with no waiting call is admitted while other clients hold the total', async () => {
  recordOverruns(3);
  const heldCalls = Promise.all([...'aaaabbb'].map((client) => requestCall(client)));
  const results = Promise.allSettled([...'ccd'].map((client) => requestCall(client)));
  await jest.runAllTimersAsync();
  expect((await results).map(({ status }) => status)).toEqual(['fulfilled', 'rejected', 'fulfilled']);
  expect(await heldCalls).toHaveLength(7);
});
