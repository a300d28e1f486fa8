import * as fc from 'fast-check';
import { FloodRateLimiter } from './flood-rate-limiter.ts';

const STEP_MS = 10;

/** Starts every allowed job for `seconds`. The CPU is saturated above `capacity` starts in the last second. */
function simulateFlood(limiter: FloodRateLimiter, capacity: number, seconds: number, startMs = 0): number[] {
  const counts: number[] = [];
  for (let now = startMs; now < startMs + seconds * 1000; now += STEP_MS) {
    const count = limiter.getAllowance(now, sumCounts(counts.slice(-1000 / STEP_MS)) > capacity);
    limiter.recordStarts(count);
    counts.push(count);
  }
  return counts;
}

const sumCounts = (counts: number[]) => counts.reduce((sum, count) => sum + count, 0);

test('the rate settles just below the capacity, without bursts', () => {
  const property = fc.property(fc.integer({ min: 200, max: 1500 }), (capacity) => {
    const settled = simulateFlood(new FloodRateLimiter(2), capacity, 90).slice(-30_000 / STEP_MS);
    expect(sumCounts(settled) / 30).toBeGreaterThan(0.7 * capacity);
    expect(Math.max(...settled)).toBeLessThanOrEqual((2 * capacity * STEP_MS) / 1000 + 1);
  });
  fc.assert(property, { seed: 3, numRuns: 20 });
});

test('nothing starts during saturation, and an idle time restores the initial rate and no more', () => {
  const limiter = new FloodRateLimiter(2);
  expect(sumCounts(simulateFlood(limiter, -1, 20))).toBe(0);
  expect(sumCounts(simulateFlood(limiter, Infinity, 1, 20_000))).toBeLessThan(50);
  const initialCount = sumCounts(simulateFlood(new FloodRateLimiter(2), Infinity, 1));
  expect(sumCounts(simulateFlood(limiter, Infinity, 1, 600_000))).toBeCloseTo(initialCount, -1);
});
