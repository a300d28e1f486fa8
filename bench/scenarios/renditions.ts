import { hasExpectedBarcode } from '#sample-sites';
import { type Bench, MODE_NAMES, type Scenario } from '../bench.ts';
import { buildRenderPath, createColdUrls, measureRound, type Round, summarizeRounds, warmUp } from '../cards.ts';
import { type Server, startProduct } from '../servers.ts';

/** The source images of this many pages fit in web's cache, as those of recently requested pages do. */
const PAGE_COUNT = 48;
const RENDITIONS: Record<string, Record<string, string>> = {
  'Cold card': {},
  '`theme=dark`': { theme: 'dark' },
  '`layout=compact`': { layout: 'compact' },
  '`layout=picture&width=600`': { layout: 'picture', width: '600' },
};

/** Requests each of `RENDITIONS` in turn, for the same new pages. */
async function measureRenditions(bench: Bench, server: Server): Promise<Round[]> {
  using pages = await createColdUrls(bench, PAGE_COUNT);
  return await Array.fromAsync(Object.values(RENDITIONS), (renderOptions) => {
    const remaining = [...pages.all];
    return measureRound(server, { count: PAGE_COUNT }, async () => {
      const { url, photoId } = remaining.shift()!;
      const start = performance.now();
      const { status, body } = await server.client.get(buildRenderPath(url, renderOptions));
      const isValid = async () => status === 200 && hasExpectedBarcode(body, photoId);
      return { ms: performance.now() - start, isValid };
    });
  });
}

export const renditions: Scenario = async (bench, mode) => {
  await using product = await startProduct(bench, mode);
  await warmUp(bench, product, 12);
  await measureRenditions(bench, product);
  const rounds = await Array.fromAsync({ length: bench.scaleCount(10).count }, () => measureRenditions(bench, product));
  const summarize = (index: number) => summarizeRounds(...rounds.map((round) => round[index]!));

  for (const [index, subject] of Object.keys(RENDITIONS).entries()) {
    const { cpuMs, figures } = summarize(index);
    const share = index === 0 ? undefined : { value: cpuMs / summarize(0).cpuMs, atMost: 0.6 };
    bench.results.add(
      { table: 'renditions', subject, mode: MODE_NAMES[mode] },
      { ...figures, "Share of a cold card's CPU": share },
    );
  }
};
