import type { Card, Status } from '#contracts';
import { buildSamplePath } from '#sample-sites';
import { waitUntil } from '../../test/support/wait-until.ts';
import { MODE_NAMES, type Scenario } from '../bench.ts';
import { createColdUrls, measureCold, summarizeRounds, warmUp } from '../cards.ts';
import { parseJson } from '../client.ts';
import { runClosedLoop, runOpenLoop, measureDuration, samplePeriodically } from '../load.ts';
import { getProcessTree, getResidentMb } from '../processes.ts';
import { startProduct } from '../servers.ts';
import { percentile, sampleEvenly } from '../statistics.ts';

const HOSTS = 2000;
const CHECKED_CARDS = 300;

export const overload: Scenario = async (bench, mode) => {
  await using product = await startProduct(bench, mode);
  const { client } = product;
  const measureCapacity = async () => summarizeRounds(await measureCold(bench, product, bench.scaleSeconds(2))).rate;
  await warmUp(bench, product);
  const before = await measureCapacity();

  using hosts = await createColdUrls(bench, HOSTS);
  using resident = samplePeriodically(() => getResidentMb(getProcessTree(product.ownPids)));
  const count = Math.round(10 * before * bench.scaleSeconds(10).seconds);
  const responses = await runOpenLoop(10 * before, { count }, async (dueAt) => {
    const id = bench.getNextId();
    const url = new URL(buildSamplePath('fast', { id, large: id % 5 === 0 }), hosts.urls[id % HOSTS]).href;
    const response = await client.post('/v1/cards', { url }).catch(() => undefined);
    return { response, ms: performance.now() - dueAt };
  });
  const accepted = responses.flatMap(({ response }) =>
    response && response.status < 300 ? parseJson<Card>(response).id : [],
  );
  const rejectionTimes = responses.flatMap(({ response, ms }) =>
    response && [429, 503].includes(response.status) && /\nretry-after:/i.test(response.head) ? ms : [],
  );

  const isIdle = async () => parseJson<Status>(await client.get('/v1/status')).backlog === 0;
  const [recoveryMs] = await measureDuration(() => waitUntil('the backlog to clear', isIdle, 180_000));
  const checked = sampleEvenly(accepted, CHECKED_CARDS);
  let unready = 0;
  await runClosedLoop(8, { count: checked.length }, async (index) => {
    if (parseJson<Card>(await client.get(`/v1/cards/${checked[index]}?wait=5`)).status !== 'ready') unready++;
  });

  bench.results.add(
    { table: 'overload', subject: 'Ten times its rate', mode: MODE_NAMES[mode] },
    {
      'Offered a second': 10 * before,
      Accepted: accepted.length,
      Rejected: rejectionTimes.length,
      'Other responses': { value: count - accepted.length - rejectionTimes.length, atMost: 0 },
      'Rejection p99 ms': percentile(rejectionTimes, 0.99),
      'Peak MB': Math.max(...resident.values),
      'Backlog clear after, s': recoveryMs / 1000,
      'Accepted but not ready': { value: unready, atMost: 0 },
      'Share of its rate afterwards': { value: (await measureCapacity()) / before, atLeast: 0.8 },
    },
  );
};
