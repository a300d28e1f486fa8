import { randomInt } from 'node:crypto';
import type { Card } from '#contracts';
import { type Bench, MODE_NAMES, type Scenario } from '../bench.ts';
import { createColdUrl, compareServers, measureCold, buildRenderPath, warmUp } from '../cards.ts';
import { type HttpResponse, parseJson } from '../client.ts';
import { measureReads } from '../reads.ts';
import { type Server, startPeer, startProduct } from '../servers.ts';
import { addCopies, getCopyId } from './million.ts';

/** Allows for the noise between two identical runs. */
const MIN_RATE_RATIO = 0.9;
export const SUBJECTS = ['Card', 'Image', '`/v1/render`'] as const;

export async function storeCard(bench: Bench, server: Server, url: string) {
  await warmUp(bench, server, 4);
  const { id, image } = parseJson<Card>(await server.client.post('/v1/cards?wait=30', { url }));
  return { id, paths: { Card: `/v1/cards/${id}`, Image: image!.url, '`/v1/render`': buildRenderPath(url) } };
}

async function setPeerResponse({ client }: Server, { head, body }: HttpResponse): Promise<void> {
  const headers = { 'content-type': /\ncontent-type: *([^\r]+)/i.exec(head)![1]! };
  await fetch(client.url, { method: 'PUT', headers, body });
  if (!(await client.get('/')).body.equals(body)) throw new Error('The bare route returns other bytes.');
}

export const stored: Scenario = async (bench, mode) => {
  const report = (table: string, subject: string, figures: Parameters<Bench['results']['add']>[1]) =>
    bench.results.add({ table, subject, mode: MODE_NAMES[mode] }, figures);
  const { count } = bench.scaleCount(1_000_000);
  await using bare = await startPeer('bare-fastify');
  await using small = await startProduct(bench, mode);
  await using large = await startProduct(bench, mode);
  using page = await createColdUrl(bench, { page: { large: false } });
  const inSmall = await storeCard(bench, small, page.url);
  const inLarge = await storeCard(bench, large, page.url);
  await addCopies(large, inLarge, count);
  const reportLarge = (subject: string, rate: number, samples: number, smallRate?: number) =>
    report('million', subject, {
      'Cards added': count,
      'A second': rate,
      Requests: samples,
      "Share of the small store's rate": smallRate && { value: rate / smallRate, atLeast: MIN_RATE_RATIO },
    });

  for (const subject of SUBJECTS) {
    await setPeerResponse(bare, await small.client.get(inSmall.paths[subject]));
    const [peer, few, many] = await measureReads(
      bench,
      [bare, () => '/'],
      [small, () => inSmall.paths[subject]],
      [large, () => inLarge.paths[subject]],
    );
    report('stored', subject, {
      ...few,
      'Bare Fastify, a second': peer!['A second'],
      'Bare Fastify, CPU µs': peer!['CPU µs each'],
      'Share of its rate': { value: few!['A second'] / peer!['A second'], atLeast: 0.5 },
    });
    reportLarge(subject, many!['A second'], many!.Requests, few!['A second']);
  }

  const [any] = await measureReads(bench, [large, () => `/v1/cards/${getCopyId(1 + randomInt(count), count)}`]);
  reportLarge('Any card, at random', any!['A second'], any!.Requests);
  const [few, many] = await compareServers([small, large], 4, (server) =>
    measureCold(bench, server, bench.scaleSeconds(1.5)),
  );
  reportLarge('Cold card', many!.rate, many!.figures.Cards, few!.rate);
};
