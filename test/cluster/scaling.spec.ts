import { join } from 'node:path';
import { projectRoot } from '../../scripts/programs.js';
import { startProgram } from '../support/program.ts';
import { ensureRelease } from './support/install.ts';
import { context, getJson, isReady, kubectl, namespace, getPods, release, pollUntil } from './support/release.ts';

const fetcher = `${release}-fetcher`;

async function getFetcherResources() {
  const [deployment, scaler] = [await getJson('deployment', fetcher), await getJson('workerscaler', fetcher)];
  return { template: deployment.spec.template, policy: scaler.spec };
}

beforeAll(ensureRelease);

test('the demo scales the fetchers up and down, loses no card, and restores the release', async () => {
  const before = await getFetcherResources();
  const args = [join(projectRoot, 'k8s/demo.sh'), `--context=${context}`, `--namespace=${namespace}`];
  const demo = startProgram('bash', args, { onOutput: (text) => process.stderr.write(text) });
  expect(await demo.exited).toBe(0);

  const rows = [...demo.output().matchAll(/^ *\d+s +(\d+) +(\d+) +\d+ +([\d.]+)s +\w+$/gm)].map((row) => {
    const [replicas, ready, p99] = row.slice(1).map(Number);
    return { replicas, ready, p99 };
  });
  expect(rows.some(({ p99 }) => p99 > 2)).toBe(true);
  expect(rows.some(({ ready, p99 }) => ready > 1 && p99 < 2)).toBe(true);
  expect(rows.at(-1)!.replicas).toBe(1);
  // One fetcher takes half of that load, so its waits can only fall if new pods take work.
  expect(demo.output()).toMatch(/Recovered: the longest wait fell/);
  expect(demo.output()).toMatch(/All \d+ cards became ready/);

  const { items: events } = await getJson('events', `--field-selector=involvedObject.kind=WorkerScaler`);
  expect(events.map((event: any) => event.reason)).toEqual(expect.arrayContaining(['ScaledUp', 'ScaledDown']));

  expect(await getFetcherResources()).toEqual(before);
  expect(await kubectl(['get', 'deployments,services,jobs,networkpolicies,configmaps', '-oname'])).not.toContain(
    'demo',
  );
  await kubectl(['rollout', 'status', `deployment/${fetcher}`, '--timeout=5m']);
  await pollUntil('the usual fetcher', async () => (await getPods(['fetcher'])).every(isReady));
}, 1_500_000);
