import { BulkRateLimiter } from './bulk-rate-limiter.ts';

/** Polls as the dispatcher does for 100 s, and returns the jobs started a second. */
function measureRate(
  limiter: BulkRateLimiter,
  coreCount: number,
  renderMs: number,
  { startMs = 0, livePerPoll = 0 } = {},
): number {
  let jobCount = 0;
  for (let now = startMs; now < startMs + 100_000; now += 100) {
    limiter.recordRender('bulk', renderMs);
    for (let index = 0; index < livePerPoll; index++) limiter.recordRender('live', renderMs);
    const allowance = limiter.getAllowance(coreCount, now);
    limiter.recordStarts(coreCount, allowance);
    jobCount += allowance;
  }
  return jobCount / 100;
}

test.each([
  { coreCount: 2, renderMs: 0, expected: 25 },
  { coreCount: 2, renderMs: 25, expected: 10 },
  { coreCount: 8, renderMs: 25, expected: 40 },
  { coreCount: 1, renderMs: 5000, expected: 1.25 },
])('$coreCount cores that draw in $renderMs ms start $expected jobs a second', ({ coreCount, renderMs, expected }) => {
  expect(measureRate(new BulkRateLimiter(), coreCount, renderMs) / expected).toBeCloseTo(1, 1);
});

test.each([
  { livePerPoll: 1, expected: 15 },
  { livePerPoll: 20, expected: 25 / 3 },
])('$livePerPoll live cards in each poll leave $expected of 25 jobs a second', ({ livePerPoll, expected }) => {
  expect(measureRate(new BulkRateLimiter(), 2, 10, { livePerPoll }) / expected).toBeCloseTo(1, 1);
});

test('the rate recovers when drawing is fast again', () => {
  const limiter = new BulkRateLimiter();
  measureRate(limiter, 2, 5000);
  expect(measureRate(limiter, 2, 10, { startMs: 100_000 })).toBeGreaterThan(24);
});

test('an idle period allows no burst', () => {
  const limiter = new BulkRateLimiter();
  limiter.getAllowance(2, 0);
  expect(limiter.getAllowance(2, 3_600_000)).toBe(3);
});
