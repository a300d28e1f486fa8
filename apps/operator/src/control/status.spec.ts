import { POLICY, StageSimulator } from '../../test/stage-simulator.ts';
import type { ScalerStatus } from '../cluster/worker-scaler.ts';
import type { ScaleReason } from '../decision/policy.ts';
import { getStatusEvents, buildStatus } from './status.ts';

const scaler = { metadata: { name: 'fetcher', uid: '1', generation: 4 }, spec: { ...POLICY, deployment: 'fetcher' } };

function buildNextStatus(before: ScalerStatus | undefined, second: number, reason: ScaleReason, replicas = 1) {
  const simulator = new StageSimulator(1);
  simulator.run(1, {});
  const result = {
    replicaCounts: simulator,
    samples: simulator.history.samples,
    decision: { replicas, reason, message: 'Because.' },
  };
  return buildStatus(scaler, before, result, new Date(second * 1000));
}

test("lastTransitionTime changes only when the condition's status changes", () => {
  const { conditions } = buildNextStatus(buildNextStatus(undefined, 1, 'Steady'), 2, 'AtMaximum');
  expect(conditions.map(({ type, lastTransitionTime }) => [type, Date.parse(lastTransitionTime)])).toEqual([
    ['Active', 1000],
    ['SignalsFresh', 1000],
    ['Limited', 2000],
  ]);
});

test('each change produces one event, and lastScale is retained', () => {
  const steady = buildNextStatus(undefined, 1, 'Steady');
  const scaledUp = buildNextStatus(steady, 2, 'Backlog', 3);
  const later = buildNextStatus(scaledUp, 3, 'Steady');
  expect(getStatusEvents(undefined, steady)).toEqual([]);
  expect(getStatusEvents(steady, scaledUp)).toEqual([
    { type: 'Normal', reason: 'ScaledUp', message: 'From 1 to 3 (Backlog). Because.' },
  ]);
  expect(getStatusEvents(scaledUp, later)).toEqual([]);
  expect(later.lastScale).toEqual(scaledUp.lastScale);
  expect(getStatusEvents(later, buildNextStatus(later, 4, 'AtMaximum'))).toMatchObject([
    { type: 'Warning', reason: 'AtMaximum' },
  ]);
});
