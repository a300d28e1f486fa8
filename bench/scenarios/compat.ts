import type { SummalyResult } from '@misskey-dev/summaly';
import { MODE_NAMES, type Scenario } from '../bench.ts';
import { type CardResult, compareServers, createColdUrl, measureRound, preparePhotos } from '../cards.ts';
import { parseJson } from '../client.ts';
import { measureReads, type ReadTarget } from '../reads.ts';
import { type Server, startPeer, startProduct } from '../servers.ts';

const ENDPOINTS = ['iframely', 'oembed', 'editorjs', 'summaly', 'microlink'];

const buildPath = (endpoint: string, url: string) => `/v1/${endpoint}?url=${encodeURIComponent(url)}`;

export const compat: Scenario = async (bench, mode) => {
  const getColdPreview = async ({ client }: Server): Promise<CardResult> => {
    using page = await createColdUrl(bench);
    const startedAt = performance.now();
    const response = await client.get(buildPath('summaly', page.url));
    const summary = response.status === 200 ? parseJson<SummalyResult>(response) : undefined;
    const isValid = !!summary?.title && !!summary.thumbnail?.includes(`/photo/${page.id}`);
    return { ms: performance.now() - startedAt, isValid: () => Promise.resolve(isValid) };
  };
  const runRound = (server: Server) => measureRound(server, bench.scaleSeconds(3), () => getColdPreview(server));

  await using summaly = await startPeer('summaly');
  await using product = await startProduct(bench, mode);
  await preparePhotos(bench);
  await compareServers([summaly, product], 2, runRound);
  const [peer, own] = await compareServers([summaly, product], 4, runRound);
  const coldKey = { table: 'compat-cold', mode: MODE_NAMES[mode] };
  const ratio = { value: own!.rate / peer!.rate, atLeast: 3 };
  bench.results.add({ ...coldKey, subject: 'summaly' }, peer!.figures);
  bench.results.add({ ...coldKey, subject: 'linkcard' }, { ...own!.figures, 'Times the peer': ratio });

  using page = await createColdUrl(bench);
  const body = { url: page.url };
  await product.client.post('/v1/cards?wait=30', body);
  for (const endpoint of ENDPOINTS) await product.client.get(buildPath(endpoint, page.url));
  const [post, ...reads] = await measureReads(
    bench,
    [product, () => '/v1/cards', body],
    ...ENDPOINTS.map((endpoint): ReadTarget => [product, () => buildPath(endpoint, page.url)]),
  );
  const storedKey = { table: 'compat-stored', mode: MODE_NAMES[mode] };
  bench.results.add({ ...storedKey, subject: '`POST /v1/cards`' }, post!);
  reads.forEach((figures, index) => {
    const share = { value: figures['A second'] / post!['A second'], atLeast: 0.9 };
    bench.results.add(
      { ...storedKey, subject: `\`/v1/${ENDPOINTS[index]}\`` },
      { ...figures, "Share of POST's rate": share },
    );
  });
};
