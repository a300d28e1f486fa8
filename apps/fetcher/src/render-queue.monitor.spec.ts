import { jest } from '@jest/globals';
import { RenderQueueMonitor } from './render-queue.monitor.ts';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test.each([
  { ready: 0, expected: [128, 128, 128] },
  { ready: 1, expected: [127, 0, 127] },
])('bulk capacity before, at and 1 s after a live job, with $ready jobs queued', async ({ ready, expected }) => {
  const monitor = new RenderQueueMonitor({ inspect: () => Promise.resolve({ ready, consumers: 2 }) } as any);
  monitor.getFreeCapacity('bulk');
  await jest.advanceTimersByTimeAsync(1);
  const capacities = [monitor.getFreeCapacity('bulk')];
  monitor.recordLiveJob();
  capacities.push(monitor.getFreeCapacity('bulk'));
  await jest.advanceTimersByTimeAsync(1000);
  expect([...capacities, monitor.getFreeCapacity('bulk')]).toEqual(expected);
});
