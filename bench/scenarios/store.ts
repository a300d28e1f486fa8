import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Card, Status } from '#contracts';
import { startLinkcard } from '../../test/support/linkcard.ts';
import { createStoreSql } from '../../test/support/store-sql.ts';
import { restorePostgreSql, restoreSqlite } from '../../test/upgrade/version-1.ts';
import { type Bench, MODE_NAMES, type Scenario } from '../bench.ts';
import { createColdUrl, warmUp } from '../cards.ts';
import { parseJson } from '../client.ts';
import { ignoreUnhandledRejection, measureDuration, measureInterleaved } from '../load.ts';
import { createInfrastructure, createTemporaryDirectory, type Product, startProduct } from '../servers.ts';
import { median, percentile } from '../statistics.ts';
import { measureHealthyLatencies } from './isolation.ts';
import { addCopies, COPIES_HOST, getCopyId, loadRows, selectCopyId } from './million.ts';

const COPY_IMAGE_BYTES = 10_000;
const MAX_STORE_BYTES = 64_000_000;
const DELETION_TIMEOUT_MS = 600_000;
const MIGRATION_TIMEOUT_MS = 900_000;

async function createCard(bench: Bench, { client }: Product): Promise<Card> {
  using page = await createColdUrl(bench, { page: { large: false } });
  return parseJson<Card>(await client.post('/v1/cards?wait=30', { url: page.url }));
}

const readStoreSize = async ({ client }: Product) => parseJson<Status>(await client.get('/v1/status')).store;

export const largeStore: Scenario = async (bench, mode) => {
  await using small = await startProduct(bench, mode);
  await using large = await startProduct(bench, mode);
  const stores = [
    { product: small, ...bench.scaleCount(10_000, 2000) },
    { product: large, ...bench.scaleCount(1_000_000, 2000) },
  ];
  for (const { product, count } of stores) await addCopies(product, await createCard(bench, product), count);

  const paths: Record<string, (count: number) => string> = {
    List: () => '/v1/cards?limit=10',
    'Search by one host': () => `/v1/cards?limit=10&host=7.${COPIES_HOST}`,
    'Search by a host with 1,000 subdomains': () => `/v1/cards?limit=10&host=${COPIES_HOST}`,
    Status: () => '/v1/status',
    'A stored card, at random': (count) => `/v1/cards/${getCopyId(1 + randomInt(count), count)}`,
  };
  for (const [subject, getPath] of Object.entries(paths)) {
    const durations = await measureInterleaved(stores, 100, async ({ product, count }) => {
      const [ms] = await measureDuration(async () => parseJson(await product.client.get(getPath(count))));
      return ms;
    });
    const [smallMs, largeMs] = durations.map(median) as [number, number];
    bench.results.add(
      { table: 'large-store', subject, mode: MODE_NAMES[mode] },
      {
        Cards: stores[1]!.count,
        'Median ms': largeMs,
        'Cards in the small store': stores[0]!.count,
        "Times the small store's": { value: largeMs / smallMs, atMost: 2 },
      },
    );
  }
};

/** Measures live cards in calm, and then for as long as `deleteCopies` runs. */
function createDeletionScenario(
  subject: string,
  settings: NodeJS.ProcessEnv,
  deleteCopies: (product: Product, signal: AbortSignal) => Promise<void>,
): Scenario {
  return async (bench, mode) => {
    const { count } = bench.scaleCount(100_000, 10_000);
    await using product = await startProduct(bench, mode, settings);
    await warmUp(bench, product);
    const calmP99 = percentile(await measureHealthyLatencies(bench, product.client), 0.99);
    await addCopies(product, await createCard(bench, product), count, COPY_IMAGE_BYTES);

    const ended = new AbortController();
    const deletion = ignoreUnhandledRejection(
      measureDuration(() => deleteCopies(product, AbortSignal.timeout(DELETION_TIMEOUT_MS))).finally(() =>
        ended.abort(),
      ),
    );
    const latencies = await measureHealthyLatencies(bench, product.client, undefined, ended);
    const [durationMs] = await deletion;
    bench.results.add(
      { table: 'deletion', subject, mode: MODE_NAMES[mode] },
      {
        'Cards added': count,
        Seconds: durationMs / 1000,
        'Live cards': latencies.length,
        'p99 ms': percentile(latencies, 0.99),
        'Worst ms': Math.max(...latencies),
        'Times the calm p99': { value: percentile(latencies, 0.99) / calmP99, atMost: 1.5 },
      },
    );
  };
}

export const purge = createDeletionScenario('Purge', {}, async ({ client }, signal) => {
  const response = await fetch(new URL(`/v1/admin/cards?host=${COPIES_HOST}`, client.url), {
    method: 'DELETE',
    signal,
  });
  const body = await response.text();
  if (!/"deleted":[1-9]/.test(body)) throw new Error(`The purge responded with ${response.status}: ${body}`);
});

export const eviction = createDeletionScenario(
  'Eviction',
  { LINKCARD_MAX_STORE_BYTES: String(MAX_STORE_BYTES) },
  async (product, signal) => {
    while ((await readStoreSize(product)).bytes > MAX_STORE_BYTES) await sleep(250, undefined, { signal });
  },
);

export const migration: Scenario = async (bench, mode) => {
  const { count } = bench.scaleCount(1_000_000);
  using directory = createTemporaryDirectory();
  const infrastructure = mode === 'services' ? (await createInfrastructure(bench)).env : undefined;
  const { env } = await (infrastructure
    ? restorePostgreSql(infrastructure.LINKCARD_DATABASE_URL)
    : restoreSqlite(directory.path));
  const store = createStoreSql(env);
  const id = selectCopyId(store, count);
  const image = `substr(image, 1, 9) || ${id} || substr(image, 42)`;
  const card = { id, url_key: id, image, icon_hash: 'null' };
  await loadRows(store, [
    await store.buildCopyStatement('cards', `status = 'ready' and image is not null and work is null`, count, card),
    // The migration does not read an image's bytes.
    await store.buildCopyStatement('images', 'true', count, { hash: id, object_key: id, bytes: 'null' }),
    await store.buildCopyStatement('card_images', 'true', count, { card_id: id, hash: id }),
  ]);

  const [durationMs, service] = await measureDuration(() =>
    startLinkcard(
      infrastructure ? 'web' : 'serve',
      { ...bench.env, ...infrastructure, ...env },
      { timeoutMs: MIGRATION_TIMEOUT_MS },
    ),
  );
  try {
    const peakKib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${service.pid}/status`, 'latin1'))![1]);
    const status = (await (await fetch(`${service.url}/v1/status`)).json()) as Status;
    bench.results.add(
      { table: 'migration', subject: 'Format 1 to 2', mode: MODE_NAMES[mode] },
      {
        Cards: { value: status.store.cards, atLeast: count },
        'Seconds until ready': durationMs / 1000,
        "Web's peak MB": (peakKib * 1024) / 1e6,
      },
    );
  } finally {
    await service.kill();
  }
};
