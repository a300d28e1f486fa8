import { estimateWaitMs, shouldShed } from './load-shedding.ts';

describe('the wait in the live lane', () => {
  const samples = (...rows: number[][]) =>
    rows.map(([depth, published, results], n) => ({ atMs: n * 1000, depth, published, results }));

  test.each([
    ['is the depth divided by the drain rate', samples([100, 0, 0], [600, 600, 100]), 6000],
    ['counts consumed jobs that have no result yet', samples([100, 0, 0], [100, 1000, 0]), 100],
    ["counts the results of other replicas' jobs", samples([200, 0, 0], [200, 0, 100]), 2000],
    ['is infinite while nothing drains', samples([100, 0, 0], [150, 50, 0]), Infinity],
    ['is zero for a burst', samples([0, 0, 0], [900, 900, 0]), 0],
  ])('%s', (_, history, waitMs) => {
    expect(estimateWaitMs(history, history.at(-1)!.published)).toBe(waitMs);
  });

  test('sheds the heavy caller first, and the light one only at twice the limit', () => {
    const shed = (waitMs: number) => [100, 1].map((load) => shouldShed(waitMs, 5000, load, 50));
    expect([4000, 6000, 11_000].map(shed)).toEqual([
      [false, false],
      [true, false],
      [true, true],
    ]);
  });
});
