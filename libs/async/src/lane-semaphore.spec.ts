import * as fc from 'fast-check';
import type { Lane } from '#contracts';
import { LaneSemaphore } from './lane-semaphore.ts';

function createFixture(capacity: number) {
  const semaphore = new LaneSemaphore(capacity);
  const running: Lane[] = [];
  const order: Lane[] = [];
  const settle = () => Promise.resolve();
  return {
    semaphore,
    running,
    order,
    async acquire(...lanes: Lane[]) {
      for (const lane of lanes) void semaphore.acquire(lane, 1000).then(() => running.push(lane) + order.push(lane));
      await settle();
    },
    async finishOldest() {
      if (running.length > 0) semaphore.release(running.shift()!);
      await settle();
    },
  };
}

test('a live card starts at once behind any number of bulk cards', async () => {
  const { acquire, running, semaphore } = createFixture(3);
  await acquire(...Array(10).fill('bulk'), 'live');
  expect(running).toEqual(['bulk', 'bulk', 'live']);
  expect(semaphore.getQueueState('bulk', 1250)).toEqual({ count: 8, oldestMs: 250 });
  expect(semaphore.getQueueState('live', 1250)).toEqual({ count: 0, oldestMs: 0 });
});

test('reports a queue that is longer than the limit on function arguments', () => {
  const semaphore = new LaneSemaphore(0);
  for (let since = 200_000; since > 0; since--) void semaphore.acquire('bulk', since);
  expect([semaphore.getWaitingCount('live'), semaphore.getWaitingCount('bulk')]).toEqual([0, 200_000]);
  expect(semaphore.getQueueState('bulk', 300_001)).toEqual({ count: 200_000, oldestMs: 300_000 });
});

test('live cards precede a waiting bulk card, up to 16 in a row', async () => {
  const { acquire, finishOldest, order } = createFixture(2);
  await acquire('live', 'live', 'bulk', ...Array(30).fill('live'));
  for (let done = 0; done < 33; done++) await finishOldest();
  expect(order.indexOf('bulk')).toBe(2 + 16);
});

test('in any order of events the bounds hold, and every card gets a permit', async () => {
  const events = fc.array(fc.constantFrom<Lane | 'finish'>('live', 'bulk', 'finish'), { size: 'medium' });
  const property = fc.asyncProperty(fc.integer({ min: 2, max: 5 }), events, async (capacity, script) => {
    const { acquire, finishOldest, running, order } = createFixture(capacity);
    for (const event of [...script, ...script.map(() => 'finish' as const)]) {
      await (event === 'finish' ? finishOldest() : acquire(event));
      expect(running.length).toBeLessThanOrEqual(capacity);
      expect(running.filter((lane) => lane === 'bulk').length).toBeLessThan(capacity);
    }
    expect(order).toHaveLength(script.filter((event) => event !== 'finish').length);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
