import { inspect } from 'node:util';
import * as fc from 'fast-check';
import { type Signals, POLICY, StageSimulator } from '../../test/stage-simulator.ts';
import { decideReplicas } from './decide-replicas.ts';

// In these simulations a saturated pod processes 200 jobs per second.
const steadyLoad: Signals = { liveRate: 100 };
const idle: Signals = {};
/** 1,000 jobs per second arrive at one pod. */
const getSpikeSignals = (second: number): Signals => ({
  liveRate: 200,
  wait: 0.5,
  queues: { 'fetch.live': 800 * second },
});
const bulkImport: Signals = {
  bulkRate: 200,
  waiting: { bulk: 32 },
  queues: { 'fetch.bulk': 64 },
  store: { due: 59_000 },
};

describe('scale-up', () => {
  test('a spike scales up in one step at the second sample, counting starting pods', () => {
    const simulator = new StageSimulator(1);
    simulator.run(20, steadyLoad);
    expect(simulator.run(6, getSpikeSignals).reason).toBe('PodsStarting');
    expect(simulator.changes).toMatchObject([{ replicas: 7, atMs: 21_000, reason: 'Backlog' }]);
  });

  test('a finished burst is sized by its backlog, not by its arrival rate', () => {
    const simulator = new StageSimulator(1);
    simulator.run(20, steadyLoad);
    simulator.run(4, (second) => ({ liveRate: 200, queues: { 'fetch.live': 3000 - 100 * second } }));
    expect(simulator.replicaHistory).toEqual([2]);
  });

  test('a bulk import is sized to the drain time', () => {
    const getReplicasForDrain = (drainSeconds: number) =>
      new StageSimulator(1, { drainSeconds }).run(3, bulkImport).replicas;
    expect([60, 150, 600].map(getReplicasForDrain)).toEqual([5, 2, 1]);
  });

  test('renderers are sized by the database backlog while the render queue is full', () => {
    const signals = { bulkRate: 200, store: { due: 59_000 } };
    const play = (queues: Signals['queues']) =>
      new StageSimulator(1, { stage: 'render' }).run(3, { ...signals, queues }).replicas;
    expect([play({ 'render.bulk': 60 }), play({ 'fetch.bulk': 60 })]).toEqual([5, 1]);
  });

  test.each<[string, Signals]>([
    ['recorded waits', { ...steadyLoad, wait: 3 }],
    ['an old waiter in a pod that starts nothing', { waiting: { live: 1 }, oldest: 4 }],
    ['a message that sits in the broker', { queues: { 'fetch.live': 1 } }],
  ])('%s add one pod, and no more during the stabilization period', (_, signals) => {
    const simulator = new StageSimulator(2);
    simulator.run(30, signals);
    expect(simulator.changes).toMatchObject([{ replicas: 3, reason: 'QueueWait' }]);
    simulator.ready = 3;
    simulator.run(9, signals);
    expect(simulator.replicas).toBe(3);
    expect(simulator.run(2, signals).replicas).toBe(4);
  });

  test('high utilization scales up for successful jobs, but not for dead links', () => {
    const [healthy, dead] = [new StageSimulator(4), new StageSimulator(4)];
    healthy.run(10, { liveRate: 185 });
    dead.run(60, { liveRate: 185, dead: true });
    expect(healthy.changes).toMatchObject([{ replicas: 6, reason: 'NearCapacity' }]);
    expect(dead.changes).toEqual([]);
  });

  test.each<[string, Signals]>([
    [
      'RendererBehind',
      { ...bulkImport, waiting: { rendererBulk: 32 }, queues: { 'fetch.bulk': 64, 'render.bulk': 60 } },
    ],
    [
      'RendererBehind',
      { wait: 5, liveRate: 20, waiting: { rendererLive: 64 }, queues: { 'fetch.live': 900, 'render.live': 64 } },
    ],
    ['HostThrottled', { bulkRate: 8, waiting: { host: 56 }, store: { throttled: 100_000 } }],
    ['HostThrottled', { ...bulkImport, bulkRate: 8, waiting: { host: 56 } }],
    ['Steady', { bulkRate: 20, store: { due: 100_000 } }],
    [
      'Steady',
      { liveRate: 4, dead: true, waiting: { bulk: 32 }, queues: { 'fetch.bulk': 64 }, store: { preempted: 9000 } },
    ],
  ])('fetchers do not scale up, with reason %s, for %j', (reason, signals) => {
    const simulator = new StageSimulator(1);
    expect(simulator.run(30, signals)).toMatchObject({ reason, replicas: 1 });
  });

  test("a throttled host's cards add no fetchers while the database counts them as due", () => {
    const simulator = new StageSimulator(1);
    const busy = { ...bulkImport, bulkRate: 20, utilization: 0.9, waiting: { host: 56 }, queues: { 'fetch.bulk': 2 } };
    simulator.run(30, (second) => (second % 2 === 0.5 ? { ...busy, store: { throttled: 59_000 } } : busy));
    expect(simulator.changes).toEqual([]);
  });

  test('a fetcher that only reserves capacity at idle renderers is the bottleneck', () => {
    expect(new StageSimulator(1).run(3, { ...bulkImport, waiting: { rendererBulk: 32 } }).replicas).toBe(5);
  });
});

describe('scale-down', () => {
  test('waits for the delay, also after a start, then removes at most half of the replicas', () => {
    const simulator = new StageSimulator(12);
    simulator.run(200, idle);
    const steps = simulator.changes.map(({ atMs, replicas }) => [Math.floor(atMs / 1000), replicas]);
    expect(steps).toEqual([
      [60, 6],
      [75, 3],
      [90, 1],
    ]);
  });

  test('a shorter delay takes effect immediately', () => {
    const simulator = new StageSimulator(2, { shrinkDelaySeconds: 3600 });
    simulator.run(10, idle);
    simulator.policy.shrinkDelaySeconds = 5;
    expect(simulator.run(6, idle).replicas).toBe(1);
  });

  test('keeps utilization at or below the target', () => {
    const simulator = new StageSimulator(10);
    simulator.run(300, () => ({ liveRate: 500 / simulator.ready }));
    expect(simulator.replicas).toBe(4);
  });

  test('background CPU usage of idle pods does not prevent it', () => {
    const simulator = new StageSimulator(3);
    simulator.run(20, { liveRate: 130 });
    simulator.run(200, { liveRate: 2, utilization: 0.6 });
    expect(simulator.replicas).toBe(1);
  });

  test.each(['broker', 'pod', 'web'] as const)(
    'missing %s metrics prevent it and restart the delay',
    (missingSource) => {
      const simulator = new StageSimulator(4);
      simulator.run(50, idle);
      expect(simulator.run(100, { missingSource })).toMatchObject({ replicas: 4, reason: 'SignalsMissing' });
      expect(simulator.run(59, idle).replicas).toBe(4);
      expect(simulator.run(2, idle).replicas).toBe(2);
    },
  );

  test('stale samples prevent it', () => {
    const simulator = new StageSimulator(4);
    simulator.run(59, idle);
    const inputs = {
      samples: simulator.history.samples,
      policy: POLICY,
      replicaCounts: simulator,
      state: simulator.state,
    };
    expect(decideReplicas({ ...inputs, nowMs: 61_000 }).replicas).toBe(2);
    expect(decideReplicas({ ...inputs, nowMs: 70_000 })).toMatchObject({ replicas: 4, reason: 'SignalsMissing' });
  });

  test('a scale-down that is reverted increases the next delay', () => {
    const simulator = new StageSimulator(2);
    for (let second = 0; second < 1000; second++) {
      simulator.run(1, { liveRate: 10, wait: simulator.ready === 1 ? 3 : 0.01 });
      simulator.ready = simulator.replicas;
    }
    const scaleDownTimes = simulator.changes
      .filter(({ reason }) => reason === 'LowLoad')
      .map(({ atMs }) => atMs / 1000);
    expect(scaleDownTimes).toHaveLength(4);
    expect(scaleDownTimes[3] - scaleDownTimes[2]).toBeGreaterThan(3 * (scaleDownTimes[1] - scaleDownTimes[0]));
  });
});

describe('a stage with minReplicas 0', () => {
  const createBrowsers = (replicas: number) => new StageSimulator(replicas, { stage: 'browse', minReplicas: 0 });

  test('scales to zero after the delay, and reports no missing signal there', () => {
    const simulator = createBrowsers(1);
    expect(simulator.run(200, idle)).toMatchObject({ replicas: 0, reason: 'Idle' });
    expect(simulator.changes).toMatchObject([{ replicas: 0, atMs: 60_500 }]);
    expect(simulator.history.samples.at(-1)!.missing).toEqual([]);
  });

  test.each(['browse.live', 'browse.bulk'])('one job in %s starts one pod at the first sample', (queue) => {
    const simulator = createBrowsers(0);
    simulator.run(10, { queues: { 'fetch.live': 500 }, store: { due: 500 } });
    simulator.run(100, { queues: { [queue]: 1 }, missingSource: 'web' });
    expect(simulator.changes).toMatchObject([{ replicas: 1, reason: 'ColdStart', atMs: 10_500 }]);
  });

  test('keeps a pod whose one job takes longer than the delay', () => {
    const simulator = createBrowsers(1);
    expect(simulator.run(200, { inFlightCount: 1 }).replicas).toBe(1);
    expect(simulator.run(80, idle).replicas).toBe(0);
  });

  test('keeps a pod that is still starting, and one that gets a job within each delay', () => {
    const simulator = createBrowsers(0);
    simulator.run(1, { queues: { 'browse.live': 1 } });
    simulator.run(300, idle);
    simulator.ready = 1;
    simulator.run(600, (second) => (second % 50 === 0 ? { bulkRate: 2 } : idle));
    expect(simulator.replicaHistory).toEqual([1]);
    expect(simulator.run(80, idle).replicas).toBe(0);
  });
});

describe('after a bulk import', () => {
  function runImport(signals: Signals = {}) {
    const simulator = new StageSimulator(1, { drainSeconds: 30 });
    simulator.run(2, bulkImport);
    simulator.ready = simulator.replicas;
    simulator.run(100, { ...bulkImport, store: { due: 20_000 }, ...signals });
    return simulator;
  }

  test('its pods are removed in one step, without the delay', () => {
    const simulator = runImport();
    expect(simulator.replicaHistory).toEqual([10]);
    expect(simulator.run(6, idle).replicas).toBe(1);
  });

  test('the pods that the live lane needed stay for the delay', () => {
    const simulator = runImport({ liveRate: 40, bulkRate: 160 });
    expect(simulator.run(55, idle).replicas).toBe(3);
    expect(simulator.run(60, idle).replicas).toBe(1);
  });
});

describe('web', () => {
  const createWeb = (replicas: number) => new StageSimulator(replicas, { stage: 'web', p99TargetSeconds: 0.25 });

  test.each<[Signals, number, string]>([
    [{ utilization: 0.6, liveRate: 500 }, 4, 'Steady'],
    [{ utilization: 0.9, liveRate: 500 }, 6, 'NearCapacity'],
    [{ utilization: 1, liveRate: 500 }, 8, 'NearCapacity'],
    [{ utilization: 0.6, liveRate: 500, wait: 1 }, 5, 'RequestLatency'],
    [{ utilization: 0.2, liveRate: 500, wait: 1 }, 4, 'NotCpuBound'],
    [{ utilization: 0.6, liveRate: 2, wait: 1 }, 4, 'CatchingUp'],
    [{ utilization: 0.6, queues: { 'fetch.live': 5000 }, store: { due: 50_000 } }, 4, 'Steady'],
  ])('4 pods with %j become %i, with reason %s', (signals, replicas, reason) => {
    const simulator = createWeb(4);
    const last = simulator.run(30, signals);
    expect(simulator.changes.length).toBeLessThan(2);
    expect(simulator.changes[0] ?? last).toMatchObject({ replicas, reason });
  });

  test("neither a short burst nor a pod's start adds a pod", () => {
    const simulator = createWeb(2);
    simulator.run(20, (second) => ({ utilization: second > 10 && second <= 12 ? 1 : 0.5 }));
    simulator.ready = 1;
    simulator.run(10, { utilization: 0.9 });
    simulator.ready = 2;
    simulator.run(20, (second) => ({ utilization: second <= 3 ? 1 : 0.5 }));
    expect(simulator.changes).toEqual([]);
  });

  test('scales down to the target utilization without the broker, but not without its pods', () => {
    const simulator = createWeb(8);
    expect(simulator.run(100, { missingSource: 'pod' }).replicas).toBe(8);
    simulator.run(300, () => ({ utilization: 1.8 / simulator.ready, missingSource: 'broker' }));
    expect(simulator.replicaHistory).toEqual([4, 3]);
  });
});

describe('for any signals', () => {
  const count = fc.oneof(fc.constant(0), fc.nat(5000));
  const signals: fc.Arbitrary<Signals> = fc.record({
    liveRate: count,
    bulkRate: count,
    wait: fc.constantFrom(0.01, 0.5, 4, Infinity),
    dead: fc.boolean(),
    utilization: fc.double({ min: 0, max: 1, noNaN: true }),
    waiting: fc.record({ live: count, bulk: count, host: count, rendererLive: count, rendererBulk: count }),
    queues: fc.record({ 'fetch.live': count, 'fetch.bulk': count, 'render.live': count, 'render.bulk': count }),
    store: fc.record({ due: count, throttled: count, preempted: count }),
  });
  const steps = fc.array(fc.oneof(signals, fc.constant(idle)), { minLength: 1, maxLength: 12 });
  const stage = fc.constantFrom('fetch', 'render');
  const size = fc.integer({ min: 1, max: 20 });
  const assertProperty = (property: fc.IProperty<any>) => fc.assert(property, { seed: 6, numRuns: 100 });

  test('the replica count is an integer within the bounds', () => {
    assertProperty(
      fc.property(steps, stage, fc.nat(30), size, size, (steps, stage, start, minReplicas, replicaRange) => {
        const simulator = new StageSimulator(start, {
          stage,
          minReplicas,
          maxReplicas: minReplicas + replicaRange,
          shrinkDelaySeconds: 1,
        });
        const sizes = steps.map((signals) => simulator.run(1.5, signals).replicas);
        return sizes.every(
          (size) => Number.isInteger(size) && size >= minReplicas && size <= minReplicas + replicaRange,
        );
      }),
    );
  });

  test('a missing source prevents scale-down, and paused prevents any change', () => {
    assertProperty(
      fc.property(steps, stage, size, fc.constantFrom('broker', 'pod', 'web'), (steps, stage, start, missingSource) => {
        const [withoutSignals, paused] = [false, true].map(
          (paused) => new StageSimulator(start, { stage, paused, shrinkDelaySeconds: 1 }),
        );
        for (const signals of steps) {
          withoutSignals.run(1.5, { ...signals, missingSource });
          paused.run(1.5, signals);
        }
        return (
          withoutSignals.replicaHistory.every(
            (size, index) => size > (withoutSignals.replicaHistory[index - 1] ?? start),
          ) && paused.replicaHistory.length === 0
        );
      }),
    );
  });

  test('no scale-down follows a scale-up within the delay', () => {
    assertProperty(
      fc.property(steps, stage, size, (steps, stage, start) => {
        const simulator = new StageSimulator(start, { stage, shrinkDelaySeconds: 5 });
        for (const signals of [...steps, ...Array(10).fill(idle)]) simulator.run(2, signals);
        return simulator.changes.every((change, index) => {
          const before = simulator.changes[index - 1];
          return (
            change.reason !== 'LowLoad' || !before || before.reason === 'LowLoad' || change.atMs - before.atMs >= 5000
          );
        });
      }),
    );
  });

  test('the decision is deterministic and does not mutate its inputs', () => {
    assertProperty(
      fc.property(steps, size, (steps, start) => {
        const simulator = new StageSimulator(start);
        for (const signals of steps) simulator.run(0.5, signals);
        const replicaCounts = { replicas: start, ready: start };
        const inputs = {
          samples: simulator.history.samples,
          policy: POLICY,
          replicaCounts,
          state: simulator.state,
          nowMs: simulator.nowMs,
        };
        const before = inspect(inputs, { depth: null });
        expect(decideReplicas(inputs)).toEqual(decideReplicas(inputs));
        expect(inspect(inputs, { depth: null })).toBe(before);
      }),
    );
  });
});
