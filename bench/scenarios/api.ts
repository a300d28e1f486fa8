import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import type { Batch, BatchPage, Card } from '#contracts';
import { hasExpectedBarcode } from '#sample-sites';
import { waitUntil } from '../../test/support/wait-until.ts';
import { type Bench, MODE_NAMES, type Scenario } from '../bench.ts';
import { createColdUrl, createColdUrls, warmUp } from '../cards.ts';
import { parseJson } from '../client.ts';
import { measureDuration } from '../load.ts';
import { measureReads } from '../reads.ts';
import { type Server, startProduct } from '../servers.ts';
import { median, sampleEvenly } from '../statistics.ts';

async function timeBatch(bench: Bench, { client }: Server, count: number) {
  using pages = await createColdUrls(bench, count);
  const start = performance.now();
  let batch = parseJson<Batch>(await client.post('/v1/batches', { urls: pages.urls }));
  const acceptMs = performance.now() - start;
  const isDone = async () => (batch = parseJson(await client.get(`/v1/batches/${batch.id}?wait=30`))).status === 'done';
  await waitUntil('the batch to end', isDone, 300_000);
  const seconds = (performance.now() - start) / 1000;
  const [readMs, response] = await measureDuration(() => client.get(`/v1/batches/${batch.id}/results?limit=1000`));
  for (const { index, card } of sampleEvenly(parseJson<BatchPage>(response).items, 20)) {
    const image = card?.image && (await client.get(card.image.url)).body;
    if (!image || !(await hasExpectedBarcode(image, pages.all[index]!.photoId)))
      throw new Error('A card lacks its photo.');
  }
  return {
    'Accept ms': acceptMs,
    'Cards a second': batch.ready / seconds,
    Cards: batch.ready,
    Failed: { value: batch.failed + batch.rejected, atMost: 0 },
    'Reading the results, ms': readMs,
  };
}

/** Measures from the request for a cold card until every stream has received its ready event. */
async function timeEvents(bench: Bench, { client }: Server, count: number) {
  using streams = new DisposableStack();
  const received = new Map<string, { streams: number; at: number }>();
  const listen = async () => {
    const request = streams.adopt(get(new URL('/v1/events', client.url), { agent: false }), (open) => open.destroy());
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    let rest = '';
    response
      .on('error', () => {})
      .setEncoding('utf8')
      .on('data', (text: string) => {
        const lines = (rest + text).split('\n');
        rest = lines.pop()!;
        for (const line of lines.filter((line) => line.includes('"status":"ready"'))) {
          const { id } = JSON.parse(line.slice('data:'.length)) as Card;
          received.set(id, { streams: (received.get(id)?.streams ?? 0) + 1, at: performance.now() });
        }
      });
  };
  await Promise.all(Array.from({ length: count }, listen));
  const times = await Array.fromAsync({ length: bench.scaleCount(20, 3).count }, async () => {
    using page = await createColdUrl(bench);
    const start = performance.now();
    const { id } = parseJson<Card>(await client.post('/v1/cards', { url: page.url }));
    await waitUntil('the ready event on every stream', () => (received.get(id)?.streams ?? 0) >= count, 30_000);
    return received.get(id)!.at - start;
  });
  return { 'Median ms': median(times), 'Slowest ms': Math.max(...times), Cards: times.length };
}

export const api: Scenario = async (bench, mode) => {
  await using product = await startProduct(bench, mode);
  await warmUp(bench, product);
  const report = (table: string, subject: string, figures: Parameters<Bench['results']['add']>[1]) =>
    bench.results.add({ table, subject, mode: MODE_NAMES[mode] }, figures);

  report('batches', 'Small batch', await timeBatch(bench, product, 10));
  report('batches', 'Larger batch', await timeBatch(bench, product, bench.scaleCount(400, 20).count));
  report('events', '1 stream', await timeEvents(bench, product, 1));
  report('events', '200 streams', await timeEvents(bench, product, 200));
  const { body } = await product.client.get('/');
  const [reads] = await measureReads(bench, [product, () => '/']);
  report('page', '`GET /`', { ...reads, Bytes: body.length });
};
