import { BulkPacer } from './bulk-pacer.ts';

test('bulk jobs are spaced out only for a second after a live job', () => {
  const pacer = new BulkPacer(2);
  const reserveThree = (now: number) => [1, 2, 3].map(() => Math.round(pacer.reserveDelayMs(now)));
  expect(reserveThree(0)).toEqual([0, 0, 0]);
  pacer.recordLiveJob(0);
  expect(reserveThree(0)).toEqual([0, 33, 67]);
  expect(reserveThree(500)).toEqual([0, 33, 67]);
  expect(reserveThree(1000)).toEqual([0, 0, 0]);
});

test.each([
  { renderMs: 18, expected: 100 },
  { renderMs: 5000, expected: 167 },
])('bulk jobs that take $renderMs ms to draw are $expected ms apart', ({ renderMs, expected }) => {
  const pacer = new BulkPacer(2);
  for (let count = 0; count < 100; count++) pacer.recordBulkRender(renderMs);
  pacer.recordLiveJob(0);
  expect([1, 2].map(() => Math.round(pacer.reserveDelayMs(0)))).toEqual([0, expected]);
});
