import { DatabaseError } from '../database/database.ts';
import { Batcher } from './batcher.ts';

const HOUR = 3_600_000;

function createDoublingBatcher(maxSize: number) {
  const batches: number[][] = [];
  const batcher = new Batcher(maxSize, async (items: number[]) => {
    batches.push(items);
    if (items.includes(0)) throw new DatabaseError('outage');
    if (items.includes(13)) throw new DatabaseError('invalid row', { isInvalidData: true });
    return items.map((item) => 2 * item);
  });
  return { batches, batcher };
}

test('delayed items run with the next immediate one, or when they fill a batch', async () => {
  const { batches, batcher } = createDoublingBatcher(3);
  const delayed = batcher.add(1, HOUR);
  await new Promise(setImmediate);
  expect(batches).toEqual([]);
  expect(await Promise.all([delayed, batcher.add(2)])).toEqual([2, 4]);
  await Promise.all([3, 4, 5, 6].map((item) => batcher.add(item, HOUR)));
  expect(await batcher.add(7, 5)).toBe(14);
  expect(batches).toEqual([[1, 2], [3, 4, 5], [6], [7]]);
});

test('an outage rejects every queued item, and later items run', async () => {
  const { batcher } = createDoublingBatcher(1);
  const outcomes = await Promise.allSettled([batcher.add(0), batcher.add(1)]);
  expect(outcomes.map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(await batcher.add(2)).toBe(4);
});

test('an invalid item is rejected alone', async () => {
  const { batcher } = createDoublingBatcher(4);
  const outputs = await Promise.all([1, 13, 2, 3, 4].map((item) => batcher.add(item).catch(() => 'rejected')));
  expect(outputs).toEqual([2, 'rejected', 4, 6, 8]);
});
