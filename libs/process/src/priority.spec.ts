import { jest } from '@jest/globals';
import { SessionPriority } from './priority.ts';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

test.each([
  [999, [19]],
  [1001, [19, 3]],
])('a task of %i ms sets the niceness values %j', async (durationMs, expected) => {
  const priority = new SessionPriority(undefined);
  const set = jest.spyOn(priority, 'set').mockImplementation(() => {});
  const task = () => new Promise((resolve) => setTimeout(resolve, durationMs, 'result'));
  const result = priority.runAtLowest(task, { agingMs: 1000, agedNiceness: 3 });
  await jest.advanceTimersByTimeAsync(5000);
  expect([await result, set.mock.calls.flat()]).toEqual(['result', expected]);
});
