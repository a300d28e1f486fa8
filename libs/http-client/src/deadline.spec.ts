import { jest } from '@jest/globals';
import { Deadline, DEADLINE_EXCEEDED } from './deadline.ts';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test('paused time does not count', async () => {
  const deadline = new Deadline(100);
  const waiting = deadline.race(new Promise(() => {}));
  deadline.resume();
  jest.advanceTimersByTime(60);
  deadline.pause();
  jest.advanceTimersByTime(10_000);
  deadline.resume();
  jest.advanceTimersByTime(39);
  expect(deadline.reason).toBeUndefined();
  jest.advanceTimersByTime(1);
  await expect(waiting).rejects.toBe(DEADLINE_EXCEEDED);
});

test('long timeouts that start close together end together, and never early', () => {
  jest.advanceTimersByTime(51 - (performance.now() % 50));
  const deadlines = [new Deadline(8000), new Deadline(8000)];
  for (const deadline of deadlines) {
    deadline.resume();
    jest.advanceTimersByTime(24);
  }
  jest.advanceTimersByTime(8000);
  expect(deadlines.map(({ reason }) => reason)).toEqual([undefined, undefined]);
  jest.advanceTimersByTime(1);
  expect(deadlines.map(({ reason }) => reason)).toEqual([DEADLINE_EXCEEDED, DEADLINE_EXCEEDED]);
});

test('shorten returns a function that restores the remaining time', () => {
  const deadline = new Deadline(100);
  deadline.resume();
  const restore = deadline.shorten(20);
  jest.advanceTimersByTime(10);
  restore();
  jest.advanceTimersByTime(89);
  expect(deadline.reason).toBeUndefined();
  jest.advanceTimersByTime(1);
  expect(deadline.reason).toBe(DEADLINE_EXCEEDED);
});
