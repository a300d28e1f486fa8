import type { Batch, BatchPage, Card } from '#contracts';
import { post } from './deployment.ts';
import { waitUntil } from './wait-until.ts';

/** Submits a batch of at most 1,000 valid URLs, and returns its cards as soon as it is done. */
export async function runServerBatch(serverUrl: string, body: object): Promise<Card[]> {
  const { id } = (await (await post(`${serverUrl}/v1/batches`, body)).json()) as Batch;
  const get = async <T>(path: string) => (await (await fetch(`${serverUrl}/v1/batches/${id}${path}`)).json()) as T;
  await waitUntil('the batch to end', async () => (await get<Batch>('?wait=10')).status === 'done', 100_000);
  return (await get<BatchPage>('/results?limit=1000')).items.map(({ card }) => card!);
}
