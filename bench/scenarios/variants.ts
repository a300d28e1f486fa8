import { MODE_NAMES, type Scenario } from '../bench.ts';
import { measureCold, preparePhotos, summarizeRounds, warmUp, type Workload } from '../cards.ts';
import { startProduct } from '../servers.ts';

const VARIANTS: Record<string, Workload> = {
  'JPEG source, 1200×630': { page: { large: false } },
  'JPEG source, 2400×1600': { page: { large: true } },
  'PNG source, 1200×630': { page: { type: 'png', large: false } },
  'PNG source, 2400×1600': { page: { type: 'png', large: true } },
  'AVIF source, 1200×630': { page: { type: 'avif', large: false } },
  'AVIF source, 2400×1600': { page: { type: 'avif', large: true } },
  'No image': { kind: 'no-picture' },
  '`layout=compact`': { renderOptions: { layout: 'compact' } },
  '`layout=picture`': { renderOptions: { layout: 'picture' } },
  '`theme=dark`': { renderOptions: { theme: 'dark' } },
  '`format=webp`': { renderOptions: { format: 'webp' } },
  '`format=png`': { renderOptions: { format: 'png' } },
  'Korean title': { kind: 'korean' },
  'Long Japanese title': { kind: 'cjk' },
  'Page of 24 KiB': { page: { kib: 24 } },
  'Page of 2 MiB': { page: { kib: 2048 } },
  'HTTPS, by name': { https: true },
};

export const variants: Scenario = async (bench, mode) => {
  await using product = await startProduct(bench, mode);
  await warmUp(bench, product);
  for (const [subject, work] of Object.entries(VARIANTS)) {
    await preparePhotos(bench, work);
    await measureCold(bench, product, { count: 4 }, work);
    const { figures } = summarizeRounds(await measureCold(bench, product, bench.scaleSeconds(1.2), work));
    bench.results.add({ table: 'variants', subject, mode: MODE_NAMES[mode] }, figures);
  }
};
