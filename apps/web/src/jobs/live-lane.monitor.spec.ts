import { jest } from '@jest/globals';
import { MemoryBroker } from '#messaging';
import { LiveLaneMonitor } from './live-lane.monitor.ts';

test('a busy event loop or a backlog of fetches is saturation, unless renders cause it', async () => {
  const times = { idle: 0, active: 0, utilization: 0.7 };
  using eventLoopUtilization = jest.spyOn(performance, 'eventLoopUtilization');
  eventLoopUtilization.mockReturnValue(times);
  const broker = new MemoryBroker();
  broker.consume('fetch.live', 0, async () => {});
  let sample;
  const monitor = new LiveLaneMonitor({} as any, broker, { schedule: (_, __, task) => (sample = task) } as any);
  monitor.onModuleInit();
  const checkAfterPublishing = async (queue, count: number) => {
    for (let index = 0; index < count; index++) await broker.publish(queue, {}, 60_000);
    await sample();
    return monitor.checkSaturation();
  };
  expect(await checkAfterPublishing('fetch.live', 0)).toBe(true);
  times.utilization = 0.5;
  expect(await checkAfterPublishing('fetch.live', 0)).toBe(false);
  expect(await checkAfterPublishing('fetch.live', 1)).toBe(true);
  expect(await checkAfterPublishing('render.live', 32)).toBe(false);
});
