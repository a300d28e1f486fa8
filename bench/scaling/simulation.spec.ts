import { waitUntil } from '../../test/support/wait-until.ts';
import { Fetchers } from './fetchers.ts';
import { createLoad } from './loads.ts';
import { RoundRobinQueue } from './real-hpa/round-robin-queue.ts';
import { WorkerPool } from './real-hpa/worker-pool.ts';
import { createHpaModel, createOperatorScaler } from './scalers.ts';
import { simulate } from './simulate.ts';

const model = { rate: 100, deadCost: 0.5, startSeconds: 4 };

test('the queue grows by the excess arrivals, and a new pod serves only after its start time', () => {
  const fetchers = new Fetchers(model, 1);
  fetchers.replicas = 3;
  const depths = Array.from({ length: 60 }, () => {
    fetchers.advance({ good: 20, dead: 0, bulk: 0 });
    return Math.round(fetchers.live);
  });
  expect([depths[9], depths[38], depths[59]]).toEqual([100, 390, 180]);
});

test('the HPA model doubles or adds four, applies its tolerance, and scales down after 300 s', () => {
  const hpa = createHpaModel('all waiting', 10);
  const at = (now: number, replicas: number, live: number) =>
    hpa.getDesiredReplicas({ now, replicas, live, bulk: 0, brieflyWaiting: 0 } as any);
  expect([at(0, 1, 180), at(15, 5, 180), at(30, 10, 180), at(45, 18, 195)]).toEqual([5, 10, 18, 18]);
  expect([at(330, 18, 0), at(345, 18, 0)]).toEqual([18, 1]);
});

test('a seeded run is deterministic, and the operator scales up and down for a spike', () => {
  const run = () => simulate(createLoad('spike', 1, model.rate), model, createOperatorScaler());
  const { trace, secondsOver } = run();
  expect(run().trace).toEqual(trace);
  expect(Math.max(...trace.map(({ replicas }) => replicas))).toBeGreaterThan(4);
  expect(trace.at(-1)!.replicas).toBe(1);
  expect(secondsOver).toBeGreaterThan(0);
  expect(secondsOver).toBeLessThan(20);
});

test('timer workers share a burst equally, and take the jobs beyond their prefetch later', async () => {
  const pool = new WorkerPool(new RoundRobinQueue(), { ...model, fetchSeconds: 0.01 }, 2);
  const getDoneCounts = () => pool.workers.map((worker) => Number(/"done"} (\d+)/.exec(worker.formatMetrics())![1]));
  const runJobs = async (count: number) => {
    await pool.publishJobs(count);
    await waitUntil('the jobs', () => pool.waitingCount + pool.inFlightCount === 0);
  };
  // Timers of equal delay fire in order, so both workers have started after this one.
  await new Promise((resolve) => setTimeout(resolve));
  await runJobs(12);
  expect(getDoneCounts()).toEqual([6, 6]);
  await runJobs(100);
  expect(getDoneCounts()[0] + getDoneCounts()[1]).toBe(112);
});
