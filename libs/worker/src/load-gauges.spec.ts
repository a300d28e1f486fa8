import { startMetrics } from '../../telemetry/src/metrics-sdk.ts';
import { mapLanes, observeWorkerLoad } from './load-gauges.ts';

const { handler } = startMetrics();
const scrape = () => new Promise<string>((end) => handler({} as any, { writeHead: () => ({ end }) } as any));

test('each scrape computes the load once', async () => {
  let callCount = 0;
  const stop = observeWorkerLoad('render', () => ({
    capacity: 4,
    inFlight: ++callCount,
    waiting: mapLanes(() => ({ capacity: callCount })),
    oldestWaitMs: mapLanes(() => 0),
  }));
  for (const expected of [1, 2]) {
    const text = await scrape();
    expect(text).toContain(`linkcard_worker_in_flight{stage="render"} ${expected}\n`);
    expect(text).toContain(`linkcard_worker_waiting{stage="render",lane="live",reason="capacity"} ${expected}\n`);
    expect(callCount).toBe(expected);
  }
  stop();
});
