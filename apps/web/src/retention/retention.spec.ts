import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { query } from '../../../../test/support/postgresql.ts';
import { createStoreSql } from '../../../../test/support/store-sql.ts';
import { bearerHeader, createImage, startWeb, STORES, waitFor } from '../../test/harness.ts';
import { ROW_BYTES_PER_CARD } from './eviction.service.ts';

const IMAGE_BYTES = 50_000;
const CARD_BYTES = IMAGE_BYTES + ROW_BYTES_PER_CARD;

async function startWithImages(env: object) {
  const web = await startWeb(env);
  web.workers.onJob = (job) => web.workers.ready(job, { image: createImage('jpeg', randomBytes(IMAGE_BYTES)) });
  let pageCount = 0;
  const createCard = async (options = {}, headers = {}) =>
    (await web.post({ url: `https://site.test/${++pageCount}`, ...options }, '?wait=30', headers)).json;
  const createCards = (count: number) => Array.fromAsync({ length: count }, () => createCard());
  const isStored = async ({ id }) => (await web.get(`/v1/cards/${id}`)).status !== 404;
  /** Unlike a GET of each card, this does not count as a read. */
  const waitForCardCount = (maxCount: number) =>
    waitFor(async () => (await web.get('/v1/status')).json.store.cards <= maxCount);
  return { web, createCard, createCards, isStored, waitForCardCount };
}

describe.each(STORES)('on %s', (_, createStore) => {
  test('eviction takes the least recently read cards, and counts a read of the image', async () => {
    const env = { ...(await createStore()), LINKCARD_MAX_STORE_BYTES: String(Math.round(10.6 * CARD_BYTES)) };
    const { web, createCards, isStored, waitForCardCount } = await startWithImages(env);
    const cards = await createCards(10);
    await web.get(`/v1/cards/${cards[0].id}`);
    await web.get(cards[1].image.url);
    cards.push(...(await createCards(3)));
    await waitForCardCount(10);

    const stored = await Promise.all(cards.map(isStored));
    expect(stored.flatMap((isKept, index) => (isKept ? [] : index))).toEqual([2, 3, 4]);
    expect((await web.get(cards[2].image.url)).status).toBe(404);
  });

  test('among more cards than one query returns, the oldest stays if its image was read last', async () => {
    const env = await createStore();
    const first = await startWithImages(env);
    const card = await first.createCard();
    await first.web.stop();
    const sql = createStoreSql(env);
    const copy = { id: `'copy' || n`, url_key: `'copy' || n`, image_hash: 'null', read_at: '1000 + n' };
    const insertCopies = await sql.buildCopyStatement('renditions', 'true', 1100, copy);
    await sql.execute(`update renditions set read_at = 0; ${insertCopies}`);

    const limited = await startWithImages({ ...env, LINKCARD_MAX_STORE_BYTES: String(1100 * ROW_BYTES_PER_CARD) });
    await limited.waitForCardCount(1032);
    const oldest = await sql.select('select id from renditions order by read_at limit 1');
    expect([await limited.isStored(card), oldest]).toEqual([true, [{ id: 'copy70' }]]);
  });

  test('eviction bounds cards without images, and never takes an unfinished card', async () => {
    const env = { ...(await createStore()), LINKCARD_MAX_STORE_BYTES: String(5 * ROW_BYTES_PER_CARD) };
    const { web, createCard, isStored, waitForCardCount } = await startWithImages(env);
    web.workers.onJob = (job) => job.url.endsWith('/unfinished') || web.workers.ready(job);
    const { json: unfinished } = await web.post({ url: 'https://site.test/unfinished' });
    for (let index = 0; index < 10; index++) await createCard({ layout: 'none' });
    await waitForCardCount(5);
    expect(await isStored(unfinished)).toBe(true);
  });

  test('the disk space of evicted cards is reused', async () => {
    const env = { ...(await createStore()), LINKCARD_MAX_STORE_BYTES: String(10 * CARD_BYTES) };
    const { createCard, waitForCardCount } = await startWithImages(env);
    async function addCardsAndMeasure(): Promise<number> {
      await Promise.all(Array.from({ length: 20 }, () => createCard()));
      await waitForCardCount(10);
      if (!env.LINKCARD_DATABASE_URL) return statSync(join(env.LINKCARD_DATA_DIR, 'linkcard.sqlite')).size;
      // Autovacuum does this within a minute.
      await query(env.LINKCARD_DATABASE_URL, 'vacuum images');
      return Number(
        (await query(env.LINKCARD_DATABASE_URL, `select pg_total_relation_size('images') as size`))[0].size,
      );
    }

    const sizes = await Array.fromAsync({ length: 6 }, addCardsAndMeasure);
    // 120 images were written, and at most 30 were stored at once.
    expect(sizes.at(-1)).toBeLessThan(60 * IMAGE_BYTES);
  });

  test("status reports the store's size by client, to that client and to an administrator", async () => {
    const keys = { LINKCARD_API_KEYS: 'blog:blog-key,chat:chat-key', LINKCARD_ADMIN_KEYS: 'operator:admin-key' };
    const { web, createCard } = await startWithImages({ ...(await createStore()), ...keys });
    const icon = createImage('png', randomBytes(100));
    web.workers.onJob = (job) => web.workers.ready(job, { icon, image: createImage('jpeg', randomBytes(1000)) });
    const [blog, chat] = [bearerHeader('blog-key'), bearerHeader('chat-key')];
    const cards = await Promise.all([blog, blog, blog, chat].map((headers) => createCard({}, headers)));
    await web.delete(`/v1/cards/${cards[0].id}`, blog);

    const chatUsage = { client: 'chat', cards: 1, images: 2, bytes: 1100 };
    expect((await web.get('/v1/status', chat)).json.storeByClient).toEqual([chatUsage]);
    expect((await web.get('/v1/status', bearerHeader('admin-key'))).json).toMatchObject({
      store: { cards: 3, images: 4, bytes: 3100 },
      storeByClient: [{ client: 'blog', cards: 2, images: 4, bytes: 2200 }, chatUsage],
    });
  });

  test('a deleted URL remains in no batch result, table or file', async () => {
    const env = await createStore();
    const { web } = await startWithImages(env);
    const [url, otherUrl] = ['https://site.test/doc?token=secret-1', 'https://site.test/other'];
    await web.post({ url, layout: 'compact' }, '?wait=30');
    const { json: batch } = await web.call('POST', '/v1/batches', { urls: [`${url}#top`, otherUrl] });
    await web.get(`/v1/batches/${batch.id}?wait=30`);
    async function isStored(): Promise<boolean> {
      // In a child process, since closing the file here would release SQLite's locks on it.
      if (env.LINKCARD_DATA_DIR) return spawnSync('grep', ['-rq', 'secret-1', env.LINKCARD_DATA_DIR]).status === 0;
      const dump = await query(env.LINKCARD_DATABASE_URL, `select schema_to_xml('public', true, false, '') as xml`);
      return dump[0].xml.includes('secret-1');
    }
    expect(await isStored()).toBe(true);

    expect((await web.delete(`/v1/cards?url=${encodeURIComponent(url)}`)).status).toBe(204);
    await waitFor(async () => !(await isStored()));
    expect((await web.get(`/v1/batches/${batch.id}/results`)).json.items).toMatchObject([
      { index: 0, url: '', card: null, error: { code: 'not_found' } },
      { index: 1, url: otherUrl, card: { status: 'ready' } },
    ]);
  });
});
