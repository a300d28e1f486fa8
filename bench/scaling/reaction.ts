import { setTimeout as sleep } from 'node:timers/promises';
import { startSampleSites } from '#sample-sites';
import { type Release, startRelease, type Worker } from '../../apps/operator/test/release.ts';
import { ensureProgram } from '../../scripts/programs.js';
import { startProgram } from '../../test/support/program.ts';
import { waitUntil } from '../../test/support/wait-until.ts';
import { createSeededRandom } from './random.ts';

const TRIALS = 10;
const random = createSeededRandom(1);

/** Returns the seconds from `cause` until a watch shows more replicas. Each trial starts a new operator. */
async function runTrial(release: Release, worker: Worker, cause: () => Promise<unknown>): Promise<number> {
  await release.purge('render.live');
  await release.scale(worker, 1);
  const operator = await release.startOperator();
  let scaledUpAt = 0;
  const args = ['get', `deployment/linkcard-${worker}`, '--watch', '--output=jsonpath={.spec.replicas}'];
  const watch = startProgram(
    `${ensureProgram('kubernetes')}/kubectl`,
    [`--kubeconfig=${release.kubeconfig}`, ...args],
    {
      onOutput: (text) => (scaledUpAt ||= /^[\d\s]*[2-9][\d\s]*$/.test(text) ? performance.now() : 0),
    },
  );
  await watch.waitUntil('watching', () => watch.output().includes('1'));
  // Randomize the phase between the cause and the operator's samples.
  await sleep(random.between(3000, 3500));
  if (scaledUpAt) throw new Error(`The ${worker} scaled up before the load started.`);
  const causedAt = performance.now();
  await cause();
  await waitUntil('a scale-up', () => scaledUpAt);
  await Promise.all([operator.stop(), watch.stop('SIGKILL')]);
  return (scaledUpAt - causedAt) / 1000;
}

/** Seconds to a scale-up, on a real API server and broker. */
export async function measureReaction(): Promise<Record<string, number[]>> {
  await using stack = new AsyncDisposableStack();
  const sites = stack.adopt(await startSampleSites(), (sites) => sites.close());
  const release = await startRelease(stack);
  const [backlog, p99] = [[] as number[], [] as number[]];
  while (p99.length < TRIALS) {
    backlog.push(await runTrial(release, 'renderer', () => release.enqueueRenderJobs(1000)));
    p99.push(
      await runTrial(release, 'fetcher', () => release.publishJobs('fetch.live', [sites.url('fast')], { ageMs: 3000 })),
    );
  }
  return { 'A backlog of 1,000 jobs in the broker': backlog, 'A job that waited 3 s, with the broker empty': p99 };
}
