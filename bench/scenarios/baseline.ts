import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '#contracts';
import { type Bench, type Mode, MODE_NAMES, type Scenario } from '../bench.ts';
import { compareServers, createColdUrl, createColdUrls, measureCold, warmUp } from '../cards.ts';
import { parseJson } from '../client.ts';
import { measureDuration, measureInterleaved } from '../load.ts';
import { getResidentMb } from '../processes.ts';
import { measureReads } from '../reads.ts';
import { startProduct } from '../servers.ts';
import { median } from '../statistics.ts';
import { storeCard, SUBJECTS } from './stored.ts';

const READ_RUN_COUNT = 5;
const IDLE_MS = 3000;

async function compareColdCards(bench: Bench, mode: Mode, baselineDir: string) {
  await using baseline = await startProduct(bench, mode, {}, baselineDir);
  await using product = await startProduct(bench, mode);
  for (const server of [baseline, product]) await warmUp(bench, server, 12);
  const [before, after] = await compareServers([baseline, product], 6, (server) =>
    measureCold(bench, server, bench.scaleSeconds(3)),
  );
  const rowKey = { table: 'baseline-cold', mode: MODE_NAMES[mode] };
  const ratio = { value: after!.rate / before!.rate, atLeast: 1 };
  bench.results.add({ ...rowKey, subject: 'Baseline' }, before!.figures);
  bench.results.add({ ...rowKey, subject: 'linkcard' }, { ...after!.figures, 'Times the baseline': ratio });
}

async function compareStoredReads(bench: Bench, mode: Mode, baselineDir: string) {
  await using baseline = await startProduct(bench, mode, {}, baselineDir);
  await using product = await startProduct(bench, mode);
  using page = await createColdUrl(bench, { page: { large: false } });
  const inBaseline = await storeCard(bench, baseline, page.url);
  const inProduct = await storeCard(bench, product, page.url);
  for (const subject of SUBJECTS) {
    const rates = [];
    for (let run = 0; run < READ_RUN_COUNT; run++) {
      const [before, after] = await measureReads(
        bench,
        [baseline, () => inBaseline.paths[subject]],
        [product, () => inProduct.paths[subject]],
      );
      rates.push({ before: before!['A second'], after: after!['A second'] });
    }
    const ratios = rates.map(({ before, after }) => after / before);
    bench.results.add(
      { table: 'baseline-stored', subject, mode: MODE_NAMES[mode] },
      {
        'A second': median(rates.map(({ after }) => after)),
        'Baseline, a second': median(rates.map(({ before }) => before)),
        'Times the baseline': { value: median(ratios), atLeast: 0.97 },
        Lowest: Math.min(...ratios),
        Highest: Math.max(...ratios),
      },
    );
  }
}

async function compareBatchAcceptance(bench: Bench, mode: Mode, baselineDir: string) {
  using pages = await createColdUrls(bench, bench.scaleCount(10_000, 100).count);
  const { urls } = pages;
  // Each round has a new product, since an accepted batch keeps it busy for minutes.
  const rounds = await measureInterleaved([baselineDir, undefined], 3, async (directory) => {
    await using server = await startProduct(bench, mode, {}, directory);
    await warmUp(bench, server);
    const [ms, response] = await measureDuration(() => server.client.post('/v1/batches', { urls }));
    const { total, rejected } = parseJson<Batch>(response);
    if (total - rejected !== urls.length) throw new Error(`${total - rejected} of ${urls.length} URLs were accepted.`);
    return ms;
  });
  const [beforeMs, afterMs] = rounds.map(median) as [number, number];
  const rowKey = { table: 'baseline-batch', mode: MODE_NAMES[mode] };
  const share = { value: afterMs / beforeMs, atMost: 1 / 3 };
  bench.results.add({ ...rowKey, subject: 'Baseline' }, { URLs: urls.length, 'Accept ms': beforeMs });
  bench.results.add(
    { ...rowKey, subject: 'linkcard' },
    { URLs: urls.length, 'Accept ms': afterMs, 'Share of the baseline': share },
  );
}

async function compareIdleService(bench: Bench, mode: Mode, baselineDir: string) {
  const rounds = await measureInterleaved([baselineDir, undefined], 5, async (directory) => {
    const [startUpMs, started] = await measureDuration(() => startProduct(bench, mode, {}, directory));
    await using server = started;
    await sleep(IDLE_MS);
    return { 'Start-up ms': startUpMs, 'Idle MB': getResidentMb(server.ownPids) };
  });
  for (const subject of ['Start-up ms', 'Idle MB'] as const) {
    const [before, after] = rounds.map((runs) => median(runs.map((run) => run[subject]))) as [number, number];
    bench.results.add(
      { table: 'baseline-idle', subject, mode: MODE_NAMES[mode] },
      { linkcard: after, Baseline: before, 'Times the baseline': { value: after / before, atMost: 1.05 } },
    );
  }
}

const withBaseline =
  (compare: typeof compareColdCards): Scenario =>
  (bench, mode) =>
    compare(bench, mode, bench.options.baselineDir!);

export const baselineCold = withBaseline(compareColdCards);
export const baselineStored = withBaseline(compareStoredReads);
export const baselineBatch = withBaseline(compareBatchAcceptance);
export const baselineIdle = withBaseline(compareIdleService);
