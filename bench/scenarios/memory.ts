import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSamplePath } from '#sample-sites';
import { resolvePackagePath } from '#config';
import { startProgram } from '../../test/support/program.ts';
import { MODE_NAMES, type Scenario } from '../bench.ts';
import { CONCURRENCY, createColdUrls, renderColdCard, preparePhotos } from '../cards.ts';
import { runClosedLoop, measureDuration, samplePeriodically } from '../load.ts';
import { getProcessTree, getResidentMb } from '../processes.ts';
import { startProduct, createTemporaryDirectory } from '../servers.ts';
import { median } from '../statistics.ts';

const CHECK_EVERY = 25;
const LIST_HOSTS = 200;

function summarizeMemory(values: number[], maxMb?: number) {
  const getQuarterMedian = (nth: number) =>
    median(values.slice(((nth - 1) * values.length) / 4, (nth * values.length) / 4));
  return {
    'Peak MB': { value: Math.max(...values), atMost: maxMb },
    'Second quarter, MB': getQuarterMedian(2),
    'Last quarter, MB': getQuarterMedian(4),
    'Growth, %': { value: 100 * (getQuarterMedian(4) / getQuarterMedian(2) - 1), atMost: 10 },
  };
}

export const memory: Scenario = async (bench, mode) => {
  await preparePhotos(bench);
  await using product = await startProduct(bench, mode);
  const limit = bench.scaleCount(20_000, 100);
  let invalidCount = 0;
  using resident = samplePeriodically(() => getResidentMb(getProcessTree(product.ownPids)));
  const seconds = await runClosedLoop(CONCURRENCY, limit, async (index) => {
    const card = await renderColdCard(bench, product.client);
    if (index % CHECK_EVERY === 0 && !(await card.isValid())) invalidCount++;
  });

  bench.results.add(
    { table: 'memory', subject: 'Cold cards', mode: MODE_NAMES[mode] },
    {
      Cards: limit.count,
      'Cards a second': limit.count / seconds,
      ...summarizeMemory(resident.values, 500),
      'Bad cards': { value: invalidCount, atMost: 0 },
    },
  );
};

export const listMemory: Scenario = async (bench, mode) => {
  const { count } = bench.scaleCount(50_000, 1000);
  using directory = createTemporaryDirectory();
  using hosts = await createColdUrls(bench, LIST_HOSTS);
  const buildUrl = (id: number) => new URL(buildSamplePath('fast', { id, kib: 24 }), hosts.urls[id % LIST_HOSTS]).href;
  const [list, out] = [join(directory.path, 'links.txt'), join(directory.path, 'cards')];
  writeFileSync(list, Array.from({ length: count }, () => buildUrl(bench.getNextId())).join('\n'));

  const args = [resolvePackagePath('bin/linkcard.js'), 'batch', list, '--out', out, '--layout', 'none'];
  const batch = startProgram(process.execPath, args, { env: bench.env });
  using resident = samplePeriodically(() => getResidentMb([batch.pid]));
  const [ms, code] = await measureDuration(() => batch.exited);
  if (code !== 0) throw new Error(`linkcard batch ended with ${code}:\n${batch.output().slice(-1000)}`);

  const manifest = JSON.parse(readFileSync(join(out, 'manifest.json'), 'utf8')) as Record<string, { status: string }>;
  const ready = Object.values(manifest).filter(({ status }) => status === 'ready').length;
  bench.results.add(
    { table: 'memory', subject: '`linkcard batch --layout none`', mode: MODE_NAMES[mode] },
    {
      Cards: count,
      'Cards a second': count / (ms / 1000),
      ...summarizeMemory(resident.values),
      'Bad cards': { value: count - ready, atMost: 0 },
    },
  );
};
