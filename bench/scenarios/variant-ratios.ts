import sharp from 'sharp';
import { buildSamplePath, type PageOptions } from '#sample-sites';
import { type Bench, MODE_NAMES, type Scenario } from '../bench.ts';
import { compareServers, measureCold, preparePhotos, summarizeRounds, warmUp, type Workload } from '../cards.ts';
import { runClosedLoop } from '../load.ts';
import { startProduct } from '../servers.ts';
import { sum } from '../statistics.ts';

const ROUND_COUNT = 4;
const SOURCES: Record<string, PageOptions> = {
  'PNG source, 2400×1600': { type: 'png', large: true },
  'AVIF source, 1200×630': { type: 'avif', large: false },
  'AVIF source, 2400×1600': { type: 'avif', large: true },
};
const BASELINE_VARIANTS: Record<string, Workload> = {
  'No image': { kind: 'no-picture' },
  '`format=webp`': { renderOptions: { format: 'webp' } },
  '`format=png`': { renderOptions: { format: 'png' } },
};

/** The CPU ms in which sharp turns one of the photos into a JPEG of a card's size, with its default options. */
async function measureBareSharp(bench: Bench, page: PageOptions, count: number): Promise<number> {
  const photos = await Array.fromAsync({ length: count }, async (_, id) =>
    (await fetch(bench.sites.origin + buildSamplePath('photo', { id, ...page }))).bytes(),
  );
  sharp.cache(false);
  sharp.concurrency(1);
  const before = process.cpuUsage();
  await runClosedLoop(2, { count }, (index) => sharp(photos[index]).resize(1200, 630).jpeg().toBuffer());
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / count;
}

export const sourceFormats: Scenario = async (bench, mode) => {
  await using product = await startProduct(bench, mode);
  await warmUp(bench, product, 12);
  const { count } = bench.scaleCount(30, 6);
  for (const [subject, page] of Object.entries(SOURCES)) {
    await preparePhotos(bench, { page });
    await measureCold(bench, product, { count: 4 }, { page });
    const rounds = await Array.fromAsync({ length: ROUND_COUNT }, async () => ({
      own: await measureCold(bench, product, { count }, { page }),
      bareMs: await measureBareSharp(bench, page, count),
    }));
    const { cpuMs } = summarizeRounds(...rounds.map(({ own }) => own));
    const bareMs = sum(rounds.map((round) => round.bareMs)) / ROUND_COUNT;
    bench.results.add(
      { table: 'source-formats', subject, mode: MODE_NAMES[mode] },
      { 'CPU ms a card': cpuMs, 'sharp alone, CPU ms': bareMs, '× sharp': { value: cpuMs / bareMs, atMost: 1.3 } },
    );
  }
};

export const baselineVariants: Scenario = async (bench, mode) => {
  await using baseline = await startProduct(bench, mode, {}, bench.options.baselineDir);
  await using product = await startProduct(bench, mode);
  const servers = [baseline, product];
  for (const server of servers) await warmUp(bench, server, 12);
  for (const [subject, workload] of Object.entries(BASELINE_VARIANTS)) {
    for (const server of servers) await measureCold(bench, server, bench.scaleSeconds(2), workload);
    const [before, after] = await compareServers(servers, ROUND_COUNT, (server) =>
      measureCold(bench, server, bench.scaleSeconds(2), workload),
    );
    const share = { value: after!.cpuMs / before!.cpuMs, atMost: 0.5 };
    bench.results.add(
      { table: 'baseline-variants', subject, mode: MODE_NAMES[mode] },
      { 'CPU ms a card': after!.cpuMs, 'Baseline, CPU ms': before!.cpuMs, 'Share of the baseline': share },
    );
  }
};
