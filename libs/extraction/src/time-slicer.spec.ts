import { jest } from '@jest/globals';
import { TimeSlicer } from './time-slicer.ts';

let now = 0;

beforeEach(() => {
  now += 1e6;
  jest.spyOn(performance, 'now').mockImplementation(() => now);
});
afterEach(() => jest.restoreAllMocks());

async function measureMsUntilExpensive() {
  const [slicer, startedAt] = [new TimeSlicer(), now];
  while (!slicer.isExpensive) await slicer.run(() => (now += 4));
  return now - startedAt;
}

test('a cheap page runs at once, and expensive pages run in the order of the time that they have used', async () => {
  const createSlicer = async (stepCount: number) => {
    const slicer = new TimeSlicer();
    for (let step = 0; step < stepCount; step += 1) await slicer.run(() => (now += 4));
    return slicer;
  };
  const slicers = { hostile: await createSlicer(20), large: await createSlicer(13), cheap: await createSlicer(0) };
  const order: string[] = [];
  const steps = Object.entries(slicers).map(([name, slicer]) => slicer.run(() => order.push(name)));
  expect(order).toEqual(['cheap']);
  await Promise.all(steps);
  expect(order).toEqual(['cheap', 'large', 'hostile']);
});

test('a page takes up to 48 ms before it is expensive, and 12 ms once other pages have used up the allowance', async () => {
  const durations = await Array.fromAsync({ length: 10 }, measureMsUntilExpensive);
  expect(durations[0]).toBe(48);
  expect(Math.min(...durations)).toBe(12);
  expect(Math.max(...durations.slice(5))).toBeLessThanOrEqual(16);
  now += 1000;
  expect(await measureMsUntilExpensive()).toBe(48);
});

test('a canceled page leaves the queue without running', async () => {
  const slicer = new TimeSlicer();
  while (!slicer.isExpensive) await slicer.run(() => (now += 4));
  const work = jest.fn();
  const step = slicer.run(work);
  slicer.cancel();
  await step;
  expect(work).not.toHaveBeenCalled();
});
