import * as fc from 'fast-check';
import { meetsTarget, median, percentile, sampleEvenly } from './statistics.ts';

const createRange = (count: number) => Array.from({ length: count }, (_, index) => count - index);

test.each([
  [300, 0.99, 297],
  [100, 0.99, 99],
  [100, 0.07, 7],
  [50, 0.99, 50],
  [1, 0.5, 1],
  [10, 0, 1],
])('of the integers up to %i, percentile %f is %i', (count, fraction, expected) => {
  expect(percentile(createRange(count), fraction)).toBe(expected);
});

test('a percentile is the smallest value that covers its fraction', () => {
  const values = fc.array(fc.integer({ min: -50, max: 5000 }), { minLength: 1, maxLength: 400 });
  const property = fc.property(values, fc.integer({ min: 1, max: 100 }), (all, percent) => {
    const found = percentile(all, percent / 100);
    expect(all.filter((value) => value <= found).length * 100).toBeGreaterThanOrEqual(all.length * percent);
    expect(all.filter((value) => value < found).length * 100).toBeLessThan(all.length * percent);
  });
  fc.assert(property, { seed: 1 });
});

test('failed samples, recorded as Infinity, reach the p99', () => {
  expect(percentile([...createRange(98), Infinity, Infinity], 0.99)).toBe(Infinity);
});

test('no samples give NaN, which meets no target', () => {
  expect(median([])).toBeNaN();
  for (const value of [NaN, null, Infinity, -Infinity]) {
    expect([meetsTarget(value, { atMost: 1 }), meetsTarget(value, { atLeast: 1 })]).toEqual([false, false]);
  }
});

test('a target includes its bound', () => {
  expect([1.25, 1.26].map((value) => meetsTarget(value, { atMost: 1.25 }))).toEqual([true, false]);
  expect([2, 1.99].map((value) => meetsTarget(value, { atLeast: 2 }))).toEqual([true, false]);
});

test('sampleEvenly spans the items without duplicates', () => {
  expect(sampleEvenly(createRange(9), 3)).toEqual([9, 6, 3]);
  expect(sampleEvenly(createRange(2), 5)).toEqual([2, 1]);
});
